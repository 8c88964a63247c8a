# Finds the functions that some code can reach, and swaps probed copies in for them, for the length of one call.

MOST_REACHED <- 300  # functions of a package
PARTS_OF_R <- c("stats", "utils", "graphics", "grDevices", "methods", "splines", "tools")

probed_copies <- utils::hashtab()

# A plan holds the `swaps` to make and the `numbers` of their branches. `as_written` undoes what else was put into a function.
new_plan <- function(files, as_written = identity) {
  list2env(list(files = files, as_written = as_written, swaps = list(), numbers = integer(), seen = utils::hashtab()))
}

is_users <- function(definition) identical(topenv(environment(definition)), globalenv())

# Gives `value` with each function of the user's, or of `package`, probed. What these can reach joins the plan.
probed_value <- function(value, name, plan, package = NULL, depth = 0) {
  if (typeof(value) == "closure") {
    if (!is_users(value) && !identical(topenv(environment(value)), package)) {
      # What Vectorize() and its kind make holds the user's function.
      if (!nzchar(environmentName(environment(value)))) reach_members(environment(value), plan, depth)
      return(value)
    }
    key <- list(value, name)
    found <- utils::gethash(probed_copies, key) %or% utils::sethash(probed_copies, key, {
      written <- plan$as_written(value)
      c(probed_function(written, name, plan$files), list(mentions = free_names(written)))
    })
    plan$numbers <- union(plan$numbers, found$numbers)
    if (!isFALSE(plan$follows)) reach_names(found$mentions, environment(value), plan, package)
    return(if (length(found$numbers)) found$copy else value)
  }
  if (is.environment(value) && !nzchar(environmentName(value))) reach_members(value, plan, depth)
  if (typeof(value) != "list" || isS4(value) || is.data.frame(value) || depth > 3 || length(unclass(value)) > 1000) return(value)
  parts <- unclass(value)
  holders <- which(vapply(parts, typeof, "") %in% c("closure", "list", "environment"))
  for (i in holders) parts[[i]] <- probed_value(parts[[i]], paste0(name, "$", names(parts)[i] %or% i), plan, package, depth + 1)
  if (length(holders)) `oldClass<-`(parts, oldClass(value)) else value
}

# The names and texts in a function, apart from its own variables.
free_names <- function(definition) {
  calls <- c(calls_in(body(definition)), calls_in(formals(definition)))
  heads <- heads_of(calls)
  targets <- lapply(calls[heads %in% c("<-", "=", "for") & lengths(calls) > 2], `[[`, 2)
  locals <- c(names(formals(definition)), vapply(Filter(is.name, targets), name_of, ""))
  replacers <- sprintf("%s<-", heads_of(unlist(lapply(targets, calls_in), recursive = FALSE)))
  texts <- strings_in(calls)
  names <- c(all.names(body(definition)), unlist(lapply(formals(definition), all.names)), texts[nchar(texts, "bytes") %in% 1:200])
  setdiff(c(setdiff(names, locals), heads, replacers), c("", NA, "..."))
}

reach_members <- function(scope, plan, depth) {
  if (depth < 3 && length(scope) <= 1000) for (name in setdiff(names(scope), "...")) reach_binding(name, scope, plan, NULL, depth + 1)
}

# Follows `names` from `scope`, as far as the global environment or a namespace, and with them their S3 methods.
reach_names <- function(names, scope, plan, package = NULL) {
  while (!identical(scope, emptyenv()) && !identical(scope, baseenv())) {
    if (isNamespace(scope) && !identical(scope, package)) break
    held <- names(scope)
    found <- intersect(names, held)
    is_generic <- function(name) is.function(scope[[name]]) && "UseMethod" %in% all.names(body(scope[[name]]))
    generics <- if (isNamespace(scope)) Filter(is_generic, found) else names
    methods <- Filter(function(name) any(startsWith(name, sprintf("%s.", generics))), grep(".", held, fixed = TRUE, value = TRUE))
    for (name in if (length(methods)) union(found, sort(methods)) else found) reach_binding(name, scope, plan, package)
    if (isNamespace(scope) || identical(scope, globalenv())) break
    names <- setdiff(names, found)
    scope <- parent.env(scope)
  }
}

reach_binding <- function(name, scope, plan, package, depth = 0) {
  key <- list(name, scope)
  is_full <- isNamespace(scope) && utils::numhash(plan$seen) >= MOST_REACHED
  if (is_full || !is.null(utils::gethash(plan$seen, key)) || bindingIsActive(name, scope)) return()
  utils::sethash(plan$seen, key, TRUE)
  original <- tryCatch(scope[[name]], error = function(condition) NULL)
  if (missing(original)) return()  # an argument that was left out
  copy <- probed_value(original, name, plan, package, depth)
  if (identical(copy, original)) return()
  for (place in places_of(name, scope, original)) {
    plan$swaps <- c(plan$swaps, list(list(name = name, scope = place, original = original, copy = copy)))
  }
}

# A package's function is also held on the search path and, if it is a method, in the S3 table of its generic's package.
places_of <- function(name, scope, original) {
  if (!isNamespace(scope)) return(list(scope))
  attached <- lapply(intersect(paste0("package:", getNamespaceName(scope)), search()), as.environment)
  tables <- lapply(loadedNamespaces(), function(package) asNamespace(package)$.__S3MethodsTable__.)
  Filter(function(place) identical(place[[name]], original), c(scope, attached, tables))
}

# Adds a package's function to the plan. R's base functions are left alone, since the probes run on them.
reach_in_package <- function(name, package, plan) {
  if (!isNamespace(package) || isBaseNamespace(package)) return()
  # Nobody ports all of stats, most of which quantile() can reach by name.
  if (getNamespaceName(package) %in% PARTS_OF_R) {
    follows <- plan$follows
    on.exit(plan$follows <- follows)
    plan$follows <- FALSE
  }
  reach_names(name, package, plan, package)
}

with_swaps <- function(swaps, expr) {
  swap <- function(from, to) {
    for (one in swaps) if (identical(one$scope[[one$name]], one[[from]])) replace_function(one$name, one[[to]], one$scope)
  }
  on.exit(swap("copy", "original"))
  swap("original", "copy")
  expr
}
