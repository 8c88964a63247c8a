# What a statement does, or may do, as far as its text and that of the script's functions tell.

ATTACHING <- c("library", "require", "p_load")
SETTINGS <- c(
  "RNGkind", "RNGversion", "Sys.setenv", "Sys.setlocale", ".libPaths", "setClass", "setClassUnion", "setGeneric",
  "setMethod", "setValidity", "setOldClass", "setRefClass", "registerS3method", ".S3method", "conflict_prefer",
  "conflicts_prefer"
)
SET_UP <- c(ATTACHING, SETTINGS, "options", "set.seed", "setwd")
WITH_SET_UP <- c("install.packages", "representation", "signature", "prototype", "stop", "message", "character", "logical", "numeric")
DISPLAY_OPTIONS <- c("digits", "width", "max.print", "warn", "error", "echo", "repos", "timeout", "dplyr.summarise.inform")
FUNCTION_MAKERS <- "fun$|^(Vectorize|Negate|ecdf|local|get|getFromNamespace|partial|compose|memoise|possibly|safely|if|switch|[^[:alpha:]]+)$"

# Adds to each statement what it assigns, calls and mentions.
describe <- function(statement) {
  expr <- statement$expr
  own <- calls_in(expr, closed = c("function", "local", "quote", "~"))
  targets <- lapply(own[heads_of(own) %in% c(ASSIGNMENTS, "for")], `[[`, 2)
  data_sets <- unlist(lapply(own[heads_of(own) == "data"], unnamed_arguments))
  calls <- calls_in(expr)
  heads <- heads_of(calls)
  parameters <- unlist(lapply(calls[heads == "function"], function(call) names(call[[2]])))
  mentions <- c(all.names(expr), unlist(lapply(calls[heads == "function"], default_names)), strings_in(calls))
  called <- called_by(expr)
  only_sets_up <- any(called %in% SET_UP) && all(called %in% c(SET_UP, WITH_SET_UP, HARMLESS, WRAPPERS))
  c(statement, list(
    is_set_up = only_sets_up || head_of(expr) %in% c(ATTACHING, SETTINGS, "options"),
    assigns = setdiff(vapply(c(targets, data_sets), root_of, ""), ""), own = own, calls = calls, heads = heads,
    called = called, mentions = setdiff(mentions, if (is_definition(expr)) c(parameters, name_of(expr[[2]])))
  ))
}

default_names <- function(definition) all.names(as.call(c(quote(list), definition[[2]])))

unnamed_arguments <- function(call) {
  arguments <- as.list(call)[-1]
  if (is.null(names(arguments))) arguments else arguments[!nzchar(names(arguments))]
}

gather <- function(statements, field) unlist(lapply(statements, `[[`, field), recursive = FALSE)

# The statement, and those that hold the functions which it may call. Functions named in `except` are not entered.
reach_of <- function(statement, statements, except = character()) {
  waiting <- Filter(function(other) "function" %in% other$heads && !any(other$assigns %in% except), statements)
  reached <- newest <- list(statement)
  while (length(newest)) {
    mentioned <- gather(newest, "mentions")
    found <- vapply(waiting, function(other) any(other$assigns %in% mentioned), NA)
    newest <- waiting[found]
    waiting <- waiting[!found]
    reached <- c(reached, newest)
  }
  reached
}

# Why a statement belongs to the script's main part, or NULL for an assignment that can be run alone.
why_main <- function(statement, statements) {
  if (!only_assigns(statement$expr)) return("it is not a plain assignment")
  reached <- reach_of(statement, statements)
  calls <- gather(reached, "calls")
  to_file <- vapply(calls, function(call) head_of(call) %in% c("cat", "dput", "capture.output") && "file" %in% names(call), NA)
  called <- setdiff(c(heads_of(calls), gather(reached, "called")), gather(reached[-1], "assigns"))
  writers <- c(grep(WRITERS, called, value = TRUE), heads_of(calls[to_file]))
  if (length(writers)) paste0("it calls ", writers[1], "(), which acts outside R")
}

only_assigns <- function(expr) {
  branches <- switch(head_of(expr), "{" = as.list(expr)[-1], "if" = as.list(expr)[-(1:2)], "for" = , "while" = as.list(expr)[length(expr)])
  if (!is.null(branches)) return(all(vapply(branches, only_assigns, NA)))
  !is.call(expr) || head_of(expr) %in% c(ASSIGNMENTS, "data", "stop", "stopifnot", "warning", "message", "next", "break")
}

# The name of a call in `calls` that changes how R behaves from then on, or NULL.
lasting_setting <- function(calls) {
  lasts <- function(call) switch(head_of(call),
    options = !all(names(call) %in% c("", DISPLAY_OPTIONS)),
    set.seed = length(call) > 2,
    source = , sys.source = TRUE,
    head_of(call) %in% SETTINGS && length(call) > 1
  )
  if (!is.null(found <- Find(lasts, calls))) head_of(found)
}

# The global names that running the statement might have bound or changed. `reached` is its reach.
may_change <- function(statement, reached, globals) {
  calls <- gather(reached, "calls")
  heads <- heads_of(calls)
  assignments <- calls[heads %in% ASSIGNMENTS]
  outward <- Filter(function(call) head_of(call) == "<<-" || any(c(".GlobalEnv", "globalenv") %in% all.names(call[[2]])), assignments)
  mentioned <- globals[names(globals) %in% gather(reached, "mentions")]
  in_place <- if (any(grepl(BY_REFERENCE, heads))) changed_in_place(calls, statement, mentioned)
  c(
    statement$assigns, vapply(outward, function(call) root_of(call[[2]]), ""),
    unlist(lapply(indirect_assignments(statement, calls), names_assigned_by, globals)),
    names(Filter(holds_state, mentioned)), in_place
  )
}

# Calls such as assign() and load(): at the top level, or aimed out of a function.
indirect_assignments <- function(statement, calls) {
  is_indirect <- function(call) head_of(call) %in% c("assign", "delayedAssign", "load", "list2env", "attach", "eval")
  is_outward <- function(call) any(c(".GlobalEnv", "globalenv", "parent.frame", "pos") %in% c(all.names(call), names(call)))
  c(Filter(is_indirect, statement$own), Filter(function(call) is_indirect(call) && is_outward(call), calls))
}

names_assigned_by <- function(call, globals) {
  first <- if (length(call) > 1) call[[2]]
  if (head_of(call) == "attach") return(NULL)  # it hides no global
  if (head_of(call) %in% c("assign", "delayedAssign") && is.character(first)) return(first)
  if (head_of(call) == "load" && all(called_by(first) %in% HARMLESS)) {
    stored <- tryCatch(suppressWarnings(load(eval(first, globals, baseenv()), new.env())), error = function(condition) NULL)
    if (!is.null(stored)) return(stored)
  }
  grep("^[^.]", names(Filter(Negate(is.function), globals)), value = TRUE)
}

# Tables that := or a set function is aimed at, or that are handed to a function which uses those.
changed_in_place <- function(calls, statement, mentioned) {
  changes <- function(call) length(call) > 1 && any(grepl(BY_REFERENCE, heads_of(c(list(call), as.list(call)[-1]))))
  aimed_at <- vapply(Filter(changes, calls), function(call) root_of(call[[2]]), "")
  handed <- if (length(setdiff(aimed_at, names(mentioned))) && !any(grepl(BY_REFERENCE, statement$heads))) statement$mentions
  intersect(c(aimed_at, handed), names(Filter(is.list, mentioned)))
}

holds_state <- function(value) {
  if (typeof(value) == "closure") return(environmentName(environment(value)) == "" && "<<-" %in% all.names(body(value)))
  is.environment(value) || typeof(value) == "list" && any(vapply(unclass(value), holds_state, NA))
}

# Those of `names` that would have come from a package which `calls` attach.
exported_by <- function(calls, names) {
  packages <- unlist(lapply(calls[heads_of(calls) %in% ATTACHING], function(call) lapply(unnamed_arguments(call), name_of)))
  folders <- find.package(setdiff(as.character(packages), c("", .packages())), quiet = TRUE)
  unlist(lapply(folders, function(folder) {
    declared <- parseNamespaceFile(basename(folder), dirname(folder))
    if (!length(declared$exportPatterns)) return(intersect(names, declared$exports))
    intersect(names, getNamespaceExports(basename(folder)))
  }))
}

# Whether `name <- value` leaves data under the name of a function, as in t <- Sys.time(). Calling t()
# looks at the variable and passes it by, so reading it shows no need of it.
only_hides_function <- function(name, statement, statements) {
  expr <- statement$expr
  if (!head_of(expr) %in% ASSIGNMENTS || !is.call(expr[[3]]) || !name %in% statement$assigns) return(FALSE)
  if (!exists(name, parent.env(globalenv()), mode = "function")) return(FALSE)
  maker <- head_of(expr[[3]])
  definitions <- Filter(function(other) is_definition(other$expr), statements)
  returns_function <- function(other) maker %in% other$assigns && head_of(last_value(other$expr[[3]][[3]])) == "function"
  reads <- function(other) {
    name %in% other$mentions && sum(all.names(other$expr) == name) > sum(other$heads == name)
  }
  holders <- Filter(function(other) "function" %in% other$heads, statements)
  !grepl(FUNCTION_MAKERS, maker) && !any(vapply(definitions, returns_function, NA), vapply(holders, reads, NA))
}

last_value <- function(expr) if (head_of(expr) %in% c("{", "return") && length(expr) > 1) last_value(expr[[length(expr)]]) else expr
