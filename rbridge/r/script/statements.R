# A script as a list of top-level statements, with the files that it sources written in.

# Functions that change nothing and cost little, so that a statement made of them alone can always be run.
HARMLESS <- c(
  ASSIGNMENTS, "{", "(", "if", "function", "+", "-", "*", "/", "^", "%%", "%/%", ":", "::", ":::", "~", "!", "&", "&&",
  "|", "||", "==", "!=", "<", ">", "<=", ">=", "%in%", "$", "[", "[[", "c", "list", "names", "length", "paste",
  "paste0", "sprintf", "sqrt", "log", "exp", "qnorm", "qchisq", "is.null", "is.na", "nzchar", "identical", "setdiff",
  "any", "all", "sub", "gsub", "grep", "grepl", "invisible", "exists", "interactive", "sys.nframe", "commandArgs",
  "Sys.getenv", "getOption", "getRversion", "getwd", "file.path", "dirname", "basename", "normalizePath",
  "file.exists", "list.files", "dir", "here", "requireNamespace", "installed.packages", "rownames", "system.file"
)
LOOPS <- c("lapply", "sapply", "vapply", "walk", "map")
WRAPPERS <- c("for", LOOPS, "suppressWarnings", "suppressMessages", "suppressPackageStartupMessages", "try")

refuse <- function(statement, ...) fail_as("uncallable", place_of(statement), " ", ...)

place_of <- function(statement) sprintf("%s, line %d (%s)", basename(statement$file), statement$line, statement$text)

parse_statements <- function(file, encoding = "", folder = NULL) {
  input <- file(file, encoding = if (encoding %in% c("", "unknown")) "native.enc" else encoding)
  on.exit(close(input))
  lines <- readLines(input, warn = FALSE)
  lines[!validEnc(lines)] <- readable(lines[!validEnc(lines)])  # R lets such bytes pass in a comment
  places <- tryCatch(
    attr(parse(text = lines, srcfile = srcfilecopy(basename(file), lines), keep.source = TRUE), "srcref"),
    error = function(condition) fail_as("uncallable", "R cannot read ", message_of(condition))
  )
  Map(parse(text = lines, keep.source = FALSE), places, f = function(expr, place) {
    written <- as.character(place)
    text <- paste0(strtrim(trimws(written[1]), 80), if (length(written) > 1 || nchar(written[1]) > 80) " ...")
    list(expr = as_under_rscript(expr), file = file, line = place[[7]], text = text, folder = folder)
  })
}

# Here there are frames above the script; under Rscript there are none.
as_under_rscript <- function(expr) {
  if (head_of(expr) == "if") expr[[2]] <- do.call(substitute, list(expr[[2]], list(sys.nframe = quote((function() 0L)))))
  expr
}

# The functions that running `expr` calls by name, without looking inside the script's own.
called_by <- function(expr) {
  calls <- calls_in(expr, closed = c("function", "~"))
  for (loop in calls[heads_of(calls) %in% LOOPS & lengths(calls) > 2]) {
    applied <- loop[[if ("FUN" %in% names(loop)) "FUN" else 3]]
    calls <- c(calls, if (head_of(applied) == "function") calls_in(applied) else list(as.call(list(applied))))
  }
  unique(heads_of(calls))
}

# `scratch` holds the harmless constants so far, from which the name of a sourced file may be built.
read_script <- function(file, scratch = new.env(parent = globalenv()), above = character(), ...) {
  expand <- function(statement) {
    called <- called_by(statement$expr)
    if (is_never_run(statement$expr)) return(list(replace(statement, "expr", list(NULL))))
    if (head_of(statement$expr) == "{") {
      parts <- lapply(as.list(statement$expr)[-1], function(expr) replace(statement, "expr", list(expr)))
      return(unlist(lapply(parts, expand), recursive = FALSE))
    }
    if (!all(called %in% c(HARMLESS, WRAPPERS, "source", "setwd"))) return(list(statement))
    if (!"source" %in% called) {
      if (!any(called %in% c(WRAPPERS, "<<-"))) try(eval(statement$expr, scratch), silent = TRUE)
      return(list(statement))
    }
    inner <- lapply(files_sourced_by(statement, scratch), function(found) {
      if (found$file %in% c(above, file)) return(list())
      folder <- if (found$chdir) dirname(found$file) else statement$folder
      in_folder(folder, read_script(found$file, scratch, c(above, file), found$encoding, folder))
    })
    c(list(replace(statement, "expr", list(NULL))), unlist(inner, recursive = FALSE))
  }
  note_source(file)
  unlist(lapply(parse_statements(file, ...), expand), recursive = FALSE)
}

is_never_run <- function(expr) {
  head_of(expr) == "if" && length(expr) == 3 && (isFALSE(expr[[2]]) || identical(expr[[2]], quote(interactive())))
}

files_sourced_by <- function(statement, scratch) {
  found <- list()
  note <- function(file, local = FALSE, ..., chdir = FALSE, encoding = "") {
    if (!is.logical(local)) stop("it is sourced into an environment of its own")
    candidates <- Filter(file.exists, c(file, file.path(dirname(statement$file), file)))
    if (!length(candidates)) stop("there is no file ", file)
    found[[length(found) + 1]] <<- list(file = normalizePath(candidates[1]), chdir = chdir, encoding = encoding[1])
  }
  tryCatch(eval(without_package(statement$expr, "source"), list(source = note), scratch), error = function(condition) {
    refuse(statement, "sources a file that cannot be followed: ", message_of(condition), ". ", RUN_IT_ALL)
  })
  found
}

# `expr` with pkg::name as plain name, for each of `names`, so that a stand-in for it is found.
without_package <- function(expr, names) {
  if (!is.call(expr)) return(expr)
  if (name_of(expr) %in% names) return(as.name(name_of(expr)))
  for (i in which(vapply(as.list(expr), is.call, NA))) expr[[i]] <- without_package(expr[[i]], names)
  expr
}

in_folder <- function(folder, expr) {
  if (is.null(folder)) return(expr)
  before <- setwd(folder)
  on.exit(setwd(before))
  expr
}

# Offices run a script from its own folder or from their project's: whichever has more of the files that it names.
working_folder <- function(file) {
  named <- unique(strings_in(unlist(lapply(parse_statements(file), function(statement) calls_in(statement$expr)))))
  named <- named[nchar(named, "bytes") %in% 2:200]
  folders <- c(dirname(file), getwd())
  folders[which.max(vapply(folders, function(folder) sum(file.exists(file.path(folder, named))), 0))]
}
