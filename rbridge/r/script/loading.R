# Loads what a function needs from a script, without its main part.
#
# Set-up, functions and harmless constants are run in file order. Every other statement is skipped, and leaves
# traps on the names that it may change. When one is read, its statement joins those to be run and loading
# starts again, unless it belongs to the main part: then the load is refused. So it is where the names cannot be told.

RUN_IT_ALL <- "Move what the function needs out of the main part, or set whole_file = true under [against] in the mapping to run it all."

script <- list2env(list(statements = list(), ran = logical(), sources = character(), profile = ""))

note_source <- function(file) {
  if (!is.character(file) || length(file) != 1 || !file.exists(file)) return()
  file <- normalizePath(file)
  is_of_package <- any(startsWith(file, normalizePath(.libPaths())))  # R sources each one's loader
  if (!is_of_package) script$sources <- union(script$sources, file)
}

# Readies a new R for scripts, once its start-up files have run.
set_up <- function() {
  script$profile <- user_profile()
  script$libraries <- .libPaths()
  Sys.setenv(LANGUAGE = "en")  # R's messages tell a wrong call from a function that stopped
  bindtextdomain(NULL)
  for (name in c("source", "sys.source")) preface(name, as.call(list(note_source, quote(file))))
  preface("exists", as.call(list(ask_trap, quote(x), quote(envir), quote(mode), quote(inherits))))
  without_jit(use_throwaway())
  script$blank <- snapshot()
}

# Returns the state before any sliced statement has run.
open_script <- function(request) {
  restore(script$blank)  # an earlier try may have failed, for want of a file
  setwd(request$started_in)
  if (!is.null(request$file)) {
    file <- script$file <- normalizePath(request$file)  # its copy
    replace_function("commandArgs", function(trailingOnly = FALSE) {
      if (trailingOnly) character() else c("R", "--no-echo", "--no-restore", paste0("--file=", file))
    })
    setwd(peeking(working_folder(file)))
    if (request$whole_file) run_whole(file) else read_for_slicing(file)
    script$sources <- setdiff(script$sources, file)
  }
  script$loaded <- snapshot()
}

# Has the base function `name` evaluate `first` before its own body.
preface <- function(name, first) edit_function(name, "base", function(body) call("{", first, body))

# The start-up file of the user that R has read, or "".
user_profile <- function() {
  named <- Sys.getenv("R_PROFILE_USER", NA)
  candidates <- path.expand(if (is.na(named)) c(".Rprofile", "~/.Rprofile") else named)
  c(normalizePath(candidates[file.exists(candidates) & !dir.exists(candidates)]), "")[1]
}

run_whole <- function(file) {
  script$statements <- parse_statements(file)
  script$ran <- logical(length(script$statements))
  real_quit <- quit
  on.exit(for (name in c("quit", "q")) replace_function(name, real_quit))
  for (name in c("quit", "q")) replace_function(name, function(save, status = 0, ...) {
    if (status == 0) invokeRestart("end_of_script") else stop("it quits with status ", status)
  })
  withRestarts(end_of_script = function() NULL, for (number in seq_along(script$statements)) {
    script$ran[number] <- TRUE
    statement <- script$statements[[number]]
    tryCatch(eval(statement$expr, globalenv()), error = function(condition) refuse(statement, "stops: ", message_of(condition)))
  })
}

read_for_slicing <- function(file) {
  script$statements <- without_jit(describe_script(until_the_end(in_folder(getwd(), peeking(read_script(file))))))
  # To report what it masks, library() would read the traps.
  options(conflicts.policy = getOption("conflicts.policy", list(warn = FALSE)))
  script$ran <- logical(length(script$statements))
  script$own_functions <- gather(Filter(function(statement) is_definition(statement$expr), script$statements), "assigns")
  script$harmless <- setdiff(c(HARMLESS, "setwd"), c(script$own_functions, "list.files", "dir"))  # to list a folder is to copy it
  script$only_defines <- without_jit(vapply(script$statements, only_defines, NA))
  # Plain definitions that follow each other are run at once, and every other statement alone.
  follows_definition <- c(FALSE, script$only_defines)[seq_along(script$only_defines)]
  script$stretches <- split(seq_along(script$statements), cumsum(!(script$only_defines & follows_definition)))
  script$is_sliced <- TRUE
}

# Makes the script ready for `call`, whose own functions' effects are no reason to refuse.
aim_at <- function(call) {
  if (is.null(script$is_sliced) || identical(all.names(call), script$call_names) && !is.null(script$targets)) return()
  script$call_names <- all.names(call)
  script$targets <- unique(heads_of(calls_in(call)))
  script$needed <- c(all.names(call), gather(reach_of(all.names(call), 0), "mentions"))
  script$wanted <- integer()
  load_slice()
}

# Has the next call load the script anew. FALSE for one that was run whole, which takes a new R.
unload <- function() {
  script$targets <- NULL
  isTRUE(script$is_sliced) || !length(script$statements)
}

# After `trap` was read: loads again with its statement, or refuses.
supply <- function(trap) {
  want(trap)
  load_slice()
}

want <- function(trap) {
  statement <- script$statements[[trap$number]]
  reason <- if (!only_assigns(statement$expr) || isTRUE(statement$is_residue)) {
    "it is not a plain assignment"
  } else if (nzchar(throwaway$outside())) {
    paste("the script cannot be started again for it, since", throwaway$outside())
  }
  if (!is.null(reason)) {
    refuse(statement, "may change '", trap$name, "', which the function needs, but was not run: ", reason, ". ", RUN_IT_ALL)
  }
  script$wanted <- c(script$wanted, trap$number)
}

load_slice <- function() {
  repeat {
    as_loading(trap <- without_jit(run_in_order()))
    if (is.null(trap)) break
    want(trap)
  }
  for (name in trapped_names()) {
    if (only_hides_function(name, script$statements[[traps[[name]]]])) forget(name)
  }
  script$loaded <- snapshot()
}

# One pass through the script. Returns the trap that cut it short, or NULL.
run_in_order <- function() {
  restore(script$opening)
  script$ran[] <- FALSE
  script$maker <- script$skipped_packages <- NULL
  for (numbers in script$stretches) {
    if (script$only_defines[numbers[1]]) {
      eval(as.expression(lapply(script$statements[numbers], `[[`, "expr")), globalenv())
      script$ran[numbers] <- TRUE
      next
    }
    statement <- script$statements[[number <- numbers]]
    is_needed <- number %in% script$wanted || !is.null(statement$sourcing) ||
      statement$is_set_up && !identical(setdiff(statement$called, HARMLESS), "setwd")
    is_harmless <- all(statement$called %in% script$harmless) && is.null(statement$is_residue)
    if (is_needed || is_harmless) {
      stream <- random_state()
      before <- names(globalenv())
      failure <- run_statement(statement)
      trap <- take_sprung()
      # The seed is set anew for each call, so one that the main part computes is not worth loading.
      if (head_of(statement$expr) == "set.seed" && length(statement$expr) == 2) is_needed <- FALSE
      if (is_needed && !is.null(trap)) return(trap)
      if (is_needed && !is.null(failure)) refuse(statement, "stops: ", message_of(failure))
      if (number %in% script$wanted && !identical(stream, random_state())) {
        refuse(statement, "draws random numbers, so its value depends on the lines that were skipped. ", RUN_IT_ALL)
      }
      script$ran[number] <- is.null(trap) && is.null(failure)
      # A function that needs what was removed is refused with this line, which is clearer than R's error.
      if ("rm" %in% statement$called) for (name in setdiff(before, names(globalenv()))) if (!exists(name)) set_trap(name, number)
    }
    if (!script$ran[number]) {
      for (name in setdiff(may_change(number, loaded_globals()), c("", ".Random.seed"))) set_trap(name, number)
    }
  }
  NULL
}

# Whether a statement is just `name <- function`, which can neither fail nor read anything.
only_defines <- function(statement) {
  is_plain <- identical(statement$called, c("<-", "function")) && is.null(statement$is_residue) && is.null(statement$sourcing)
  is_plain && all(statement$called %in% script$harmless) && is.name(statement$expr[[2]]) && head_of(statement$expr[[3]]) == "function"
}

# Returns the error, if there is one. Nothing is ever installed.
run_statement <- function(statement) {
  expr <- statement$expr
  if ("p_load" %in% statement$heads) {
    attach_all <- function(..., char = as.character(substitute(list(...)))[-1]) lapply(char, library, character.only = TRUE)
    expr <- do.call(substitute, list(without_package(expr, "p_load"), list(p_load = attach_all)))
  }
  tryCatch(
    {
      if (!is.null(statement$sourcing)) in_folder(statement$folder, require_same_files(statement))
      result <- in_folder(statement$folder, suppressPackageStartupMessages(withVisible(eval(expr, globalenv()))))
      if (result$visible && is.object(result$value) && !statement$is_set_up) stop("Rscript would call a method to print it")
      NULL
    },
    error = identity
  )
}
