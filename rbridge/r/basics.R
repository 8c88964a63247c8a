# Small things that every R of ours uses.

R_VERSION <- as.character(getRversion())

`%or%` <- function(value, otherwise) if (is.null(value)) otherwise else value

# R's own take ten times as long over short vectors, to allow for classes that our code never gives them.
union <- function(x, y) unique.default(c(x, y))
intersect <- function(x, y) unique.default(x[x %in% y])
setdiff <- function(x, y) unique.default(x[!x %in% y])

message_of <- function(condition) trimws(readable(paste(conditionMessage(condition), collapse = " ")))

readable <- function(texts) iconv(enc2utf8(texts), "UTF-8", "UTF-8", sub = "byte")

seconds_of <- function(expr) {
  began <- Sys.time()
  expr
  ended <- Sys.time()
  as.double(ended) - as.double(began)
}

loaded_versions <- function() {
  versions <- vapply(sort(loadedNamespaces()), function(name) unname(getNamespaceVersion(name)), "")
  versions[versions != R_VERSION]  # R's own packages carry its version
}

forget <- function(names) rm(list = intersect(names, names(globalenv())), envir = globalenv())

# Puts `replacement` in the place of a package's function, for every caller.
replace_function <- function(name, replacement, scope = baseenv()) {
  was_locked <- bindingIsLocked(name, scope)
  unlockBinding(name, scope)
  assign(name, replacement, envir = scope)
  if (was_locked) lockBinding(name, scope)
}

# For code that runs so briefly that compiling it would take longer.
without_jit <- function(expr) {
  level <- compiler::enableJIT(0)
  on.exit(compiler::enableJIT(level))
  expr
}
