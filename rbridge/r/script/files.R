# Keeps the script in the throwaway folder, which Python holds.

# Python adds the callbacks of rbridge/r_watching.py. `seconds` is the time that they have taken for the hooks.
throwaway <- list2env(list(seconds = 0, is_peeking = FALSE))

use_throwaway <- function() {
  watch_files(tell_throwaway, throwaway$real)
  redirected <- function(expr) as.call(list(with_paths_redirected, expr))
  edit_function("source", "base", function(body) with_call(body, quote(eval(ei, envir)), call("eval", redirected(quote(ei)), quote(envir))))
  edit_function("sys.source", "base", function(body) with_call(body, quote(exprs[i]), redirected(quote(exprs[i]))))
  edit_function("install.packages", "utils", function(body) as.call(list(require_installed, quote(pkgs))))
}

tell_throwaway <- function(paths, use) {
  if (throwaway$is_peeking && use %in% c("read", "list", "list all")) return(throwaway$real(paths))
  throwaway$seconds <- throwaway$seconds + seconds_of(answer <- throwaway$tell(use, paths))
  if (nzchar(answer[1])) stop(answer[1], call. = FALSE)
  answer[-1]
}

# Evaluates `expr`, which only looks at files, among the real ones. So nothing is copied that the function may not need.
peeking <- function(expr) {
  throwaway$is_peeking <- TRUE
  on.exit(throwaway$is_peeking <- FALSE)
  expr
}

# Code, or a value, with each absolute path in it pointed into the throwaway folder.
with_paths_redirected <- function(expr) {
  if (is.character(expr)) {
    is_absolute <- grepl("^(/.|[A-Za-z]:[/\\\\]|\\\\\\\\)", expr, useBytes = TRUE) & validUTF8(expr)
    if (any(is_absolute)) expr[is_absolute] <- throwaway$redirected(expr[is_absolute])
  } else if (is.call(expr) || is.list(expr) || is.expression(expr)) {
    may_hold_text <- vapply(as.list(expr), function(part) is.character(part) || is.recursive(part), NA)
    for (i in which(may_hold_text)) expr[[i]] <- with_paths_redirected(expr[[i]])
  }
  expr
}

require_installed <- function(packages) {
  for (package in packages) if (!nzchar(system.file(package = package))) stop("the R package ", package, " is not installed")
}

# Has R write out what it still holds back, as it would on ending.
finish_files <- function() {
  if (.Device != "null device") grDevices::graphics.off()
  # An abandoned connection may be closed at any moment.
  for (number in setdiff(getAllConnections(), 0:2)) try(flush(getConnection(number)), silent = TRUE)
}

# Evaluates `expr`, which loads the script. It starts from the user's files, and what it writes is no output of a call.
as_loading <- function(expr) {
  finish_files()
  throwaway$start_anew()
  expr
  finish_files()
  throwaway$keep()
}
