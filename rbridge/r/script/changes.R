# What a call changes besides files: its variables, in place, and the globals.

OWN_CODE <- c("(embedding)", "base", "methods", "utils", "grDevices", "graphics", "grid", "stats", "splines", "tools", "parallel")

# What `values` hold now, in a copy that no change in place can reach.
copy_of <- function(values) if (length(values)) throwaway$duplicate(lapply(values, contents))

# Only compiled code that is not R's own can change an argument in place.
has_foreign_code <- function() !all(names(getLoadedDLLs()) %in% OWN_CODE)

# The new values of the job's variables that have changed. There are no copies yet if the call loaded that code.
changed_variables <- function(job) {
  if (has_foreign_code()) job$variables[changed_since(job$variable_copies %or% lapply(decode(job$encoded), contents), job$variables)]
}

# setDT() and data.table's indexes mark a table without changing its data, so only the columns count.
contents <- function(value) {
  if (is.environment(value) && !isNamespace(value)) return(plain_fields(value))
  if (is.data.frame(value)) .subset(value, seq_along(value)) else value
}

plain_fields <- function(object) {
  home <- as.environment(object)
  fields <- Filter(function(name) !bindingIsActive(name, home), sort(names(home)))
  sapply(fields, function(name) tryCatch(home[[name]], error = function(condition) NULL), simplify = FALSE)
}

changed_since <- function(copies, values) {
  has_same_bits <- function(name) identical(copies[[name]], contents(values[[name]]), num.eq = FALSE, single.NA = FALSE)
  names(copies)[!vapply(names(copies), has_same_bits, NA)]
}

# The globals that can change without being assigned.
changeable <- function(globals) {
  Filter(function(value) is.environment(value) || inherits(value, "data.table"), globals[!vapply(globals, is.function, NA)])
}

# The new values of the globals that differ from `before`. `copies` are those of the changeable ones.
changed_globals <- function(before, copies) {
  now <- loaded_globals()
  others <- names(now)[names(now) != ".Random.seed"]
  # As after most calls, and quick to tell for many functions.
  is_same <- length(others) == sum(names(before) != ".Random.seed") && identical(now[others], before[others])
  if (is_same && !length(copies)) return(NULL)
  names <- if (is_same) character() else union(names(now), names(before))
  assigned <- names[!vapply(names, function(name) identical(now[[name]], before[[name]]), NA)]
  changed <- union(assigned, changed_since(copies, now))
  is_of_r <- changed == ".Random.seed" | startsWith(changed, ".__")  # the second are S4's classes and methods
  sapply(sort(changed[!is_of_r]), function(name) by_fields(now[[name]]), simplify = FALSE)
}

# An R6 or reference object is read by its fields.
by_fields <- function(value) if (is.environment(value)) as.list.environment(as.environment(value), sorted = TRUE) else value
