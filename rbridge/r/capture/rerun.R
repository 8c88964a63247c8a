# Runs a saved call again, in the checker's R, with nothing but what was saved.

LOG_WRITERS <- c("write", "writeLines", "sink")  # they go through file(), and so do no harm here
READERS <- "^(f?read|import|vroom|load$)"
LARGE_TABLE <- 50000

offsets <- new.env()  # of each value in the journal
at_hand <- new.env()  # the latest large values
definitions <- new.env()
known_surroundings <- new.env()
rerun <- list2env(list(is_running = FALSE, surroundings = 0L, held_bytes = 0, search = search()))

remember <- function(entry, content) {
  id <- as.character(entry$id)
  switch(entry$kind,
    definition = list2env(content, definitions),
    surroundings = known_surroundings[[id]] <- content,
    value = {
      offsets[[id]] <- entry$offset
      if ((rerun$held_bytes <- rerun$held_bytes + length(entry$bytes)) > KEPT_BYTES) {
        rm(list = names(at_hand), envir = at_hand)
        rerun$held_bytes <- 0
      }
      if (!length(entry$items)) at_hand[[id]] <- list(content)
    }
  )
}

saved_value <- function(id) {
  changes_in_place <- isNamespaceLoaded("data.table")
  if (!changes_in_place && !is.null(held <- at_hand[[as.character(id)]])) return(held[[1]])
  entry <- read_entry(journal_path, offsets[[as.character(id)]])
  value <- restored(entry$bytes)
  if (length(entry$items)) value <- `attributes<-`(lapply(entry$items, saved_value), attributes_of(value, "list"))
  if (changes_in_place && inherits(value, "data.table")) data.table::setalloccol(value) else value
}

# While a call runs, what it writes through R's connections goes nowhere, and other ways out are closed.
confine <- function() {
  prefix <- function(name, statement) {
    original <- get(name, baseenv())
    body(original) <- call("{", call("if", as.call(list(function() rerun$is_running)), statement), body(original))
    replace_function(name, original)
  }
  for (name in c("file", "gzfile", "bzfile", "xzfile")) {
    prefix(name, quote(if (nzchar(description) && grepl("[wa+]", open)) description <- nullfile()))
  }
  prefix("open.connection", quote(if (grepl("[wa+]", open)) stop("it opens a file for writing")))
  closed <- c("system", "system2", "pipe", "url", "socketConnection", "unlink", "file.remove", "file.rename", "file.copy", "file.create", "file.append", "quit", "q")
  for (name in closed) prefix(name, bquote(stop(errorCondition(.(name), class = "acts_outside"))))
}

not_tried <- function(why) list("not tried", why, NA_real_)

verdict_on <- function(call) {
  if (call$ending == "left") return(not_tried("it did not end by itself"))
  if (call$drew_random && is.null(call$random_state)) return(list("no", "it drew random numbers before any seed was set", NA_real_))
  writers <- setdiff(grep(WRITERS, c(call$heads, if (is.null(call$definition)) sub(".*:", "", call$name)), value = TRUE), LOG_WRITERS)
  if (length(writers)) return(acts_outside(writers[1]))
  # That would take as long again, and show only that the file is still there.
  if (any(grepl(READERS, call$heads)) && call$ending == "returned" && NROW(saved_value(call$result)) >= LARGE_TABLE) {
    return(not_tried("it reads a large file, which is not saved"))
  }
  again <- tryCatch(run_again(call), error = identity)
  if (inherits(again, "acts_outside")) return(acts_outside(conditionMessage(again)))
  why_not <- if (inherits(again, "error")) {
    if (!identical(message_of(again), call$error)) paste("run again, it stopped:", message_of(again))
  } else if (call$ending == "error") {
    "run again, it did not stop"
  } else if (!is_same_data(again$result, saved_value(call$result))) {
    "run again, it gave another result"
  }
  list(if (is.null(why_not)) "yes" else "no", why_not %or% "", again[["seconds"]] %or% NA_real_)
}

acts_outside <- function(name) not_tried(paste0("it may call ", name, "(), which acts outside R"))

run_again <- function(call) {
  forget(names(globalenv()))
  if (call$surroundings != rerun$surroundings) take_on(known_surroundings[[as.character(call$surroundings)]])
  rerun$surroundings <- call$surroundings
  list2env(as.list(definitions, all.names = TRUE), globalenv())
  for (global in Filter(function(global) !is.null(global$id), call$globals)) assign(global$name, saved_value(global$id), globalenv())

  caller <- new.env(parent = globalenv())
  given <- Filter(function(argument) !argument$is_default, call$arguments)
  arguments <- named(lapply(given, as_passed, caller), vapply(given, `[[`, "", "name"))
  name <- if (is.null(call$definition)) str2lang(sub("::+", ":::", call$name)) else as.name(sub("^[^%]*/", "", call$name))
  if (!is.null(call$definition)) assign(as.character(name), call$definition, caller)
  if (!is.null(call$dispatch)) name <- through_generic(name, call$dispatch)
  if (!is.null(call$random_state)) assign(".Random.seed", saved_value(call$random_state), globalenv())

  before <- list(options = options(), folder = getwd())
  on.exit({
    rerun$is_running <- FALSE
    if (length(getAllConnections()) > 3) closeAllConnections()
    compiler::enableJIT(0)
    if (!identical(before, list(options = options(), folder = getwd()))) rerun$surroundings <- 0L
  })
  compiler::enableJIT(if (call$seconds > 0.05) 3 else 0)
  rerun$is_running <- TRUE
  seconds <- seconds_of(result <- eval(as.call(c(name, arguments)), caller))
  list(result = result, seconds = seconds)
}

# NextMethod() works only in a method that was dispatched to.
through_generic <- function(name, dispatch) {
  prefix <- paste0(dispatch$generic, ".")
  if (!is.name(name) || !startsWith(as.character(name), prefix)) return(name)
  classes <- union(substring(as.character(name), nchar(prefix) + 1), dispatch$later_classes)
  function(...) UseMethod(dispatch$generic, structure(list(), class = classes))
}

# An argument keeps its name where it had one, for functions that label their results by it.
as_passed <- function(argument, caller) {
  if (is.null(argument$id)) return(argument$expr)
  value <- saved_value(argument$id)
  is_named <- is.name(argument$expr) && !startsWith(as.character(argument$expr), "..")
  if (!is_named) return(if (is.language(value)) call("quote", value) else value)
  assign(as.character(argument$expr), value, caller)
  argument$expr
}

take_on <- function(surroundings) {
  .libPaths(surroundings$libraries)
  do.call(Sys.setenv, as.list(surroundings$variables))
  for (category in names(surroundings$locale)) Sys.setlocale(category, surroundings$locale[[category]])
  for (entry in rev(grep("^package:", setdiff(surroundings$search, search()), value = TRUE))) {
    try(library(sub("package:", "", entry), character.only = TRUE), silent = TRUE)
  }
  options(surroundings$options[!names(surroundings$options) %in% c("echo", "verbose", "showErrorCalls")])
  setwd(surroundings$folder)
}

# As identical(), but for what is not data: that is not saved, and a port is not held to it.
is_same_data <- function(one, other) {
  if (identical(one, other)) return(TRUE)
  if (!typeof(one) %in% TYPES) return(!typeof(other) %in% TYPES)
  if (typeof(one) != typeof(other)) return(FALSE)
  all_same <- function(these, those) length(these) == length(those) && all(as.logical(Map(is_same_data, these, those)))
  marks <- lapply(list(one, other), function(value) attributes(value)[sort(setdiff(names(attributes(value)), c(".internal.selfref", "index")))])
  contents <- lapply(list(one, other), function(value) if (typeof(value) != "S4") `attributes<-`(value, NULL))
  same_content <- if (typeof(one) == "list") all_same(contents[[1]], contents[[2]]) else identical(contents[[1]], contents[[2]])
  same_content && identical(names(marks[[1]]), names(marks[[2]])) && all_same(marks[[1]], marks[[2]])
}
