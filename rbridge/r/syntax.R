# Reading R code without running it.

ASSIGNMENTS <- c("<-", "=", "<<-", "%<>%")
# The functions that change a data.table in place.
BY_REFERENCE <- "^(:=|let|set|set(attr|names|key|keyv|order|orderv|colorder|DT|DF|nafill|levels))$"

# The name of the function that `expr` calls, without its package; "" if it has none.
head_of <- function(expr) if (is.call(expr)) name_of(expr[[1]]) else ""

name_of <- function(expr) {
  if (is.call(expr) && head_of(expr) %in% c("::", ":::")) expr <- expr[[3]]
  if (is.name(expr) || is.character(expr) && length(expr) == 1) as.character(expr) else ""
}

heads_of <- function(calls) vapply(calls, head_of, "")

# Every call in `expr`, itself first. The inside of a call to one of `closed` is left out.
calls_in <- function(expr, closed = character()) {
  if (!is.call(expr) && !is.pairlist(expr)) return(list())
  parts <- if (!length(closed) || !head_of(expr) %in% closed) as.vector(expr, "list")
  inner <- lapply(parts[vapply(parts, is.recursive, NA)], calls_in, closed)
  c(if (is.call(expr)) list(expr), unlist(inner, recursive = FALSE, use.names = FALSE))
}

strings_in <- function(calls) {
  parts <- unlist(lapply(calls, as.vector, "list"), recursive = FALSE, use.names = FALSE)
  as.character(unlist(parts[vapply(parts, is.character, NA)], use.names = FALSE))
}

is_definition <- function(expr) {
  head_of(expr) %in% ASSIGNMENTS && nzchar(name_of(expr[[2]])) && head_of(expr[[3]]) == "function"
}

# The variable that an assignment to `target` changes: `a` for names(a$b)[1].
root_of <- function(target) {
  while (is.call(target) && length(target) > 1) {
    if (head_of(target) %in% c("$", "[[") && is_global_environment(target[[2]])) return(name_of(target[[3]]))
    target <- target[[2]]
  }
  name_of(target)
}

is_global_environment <- function(expr) identical(expr, quote(.GlobalEnv)) || identical(expr, quote(globalenv()))
