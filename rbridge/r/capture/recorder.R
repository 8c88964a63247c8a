# Saves calls in the script's own R. It prints nothing, draws nothing, and evaluates nothing of the script's.

# Each function's first calls are saved, and then calls ever further apart: some 150 of a million.
FIRST_CALLS <- 50
SPACING <- 1.1

seen <- due <- double()  # by a watched function's number: its calls so far, and the next to save
is_busy <- FALSE
recorder <- list2env(list(open = list(), last_number = 0L, overhead = 0, surroundings = NULL))
NO_RESULT <- new.env()

start_recording <- function(qualified_names) {
  if (getRversion() < "4.2" || !probe_promises()) stop("outlierbench cannot capture calls in ", R.version.string, call. = FALSE)
  recorder$process <- Sys.getpid()
  recorder$path <- file.path(work, "journal")
  flush_entries(recorder$path)
  hooks <- list(.enter = count_call, .leave = leave, .on_error = on_error, .sourced = function(scope, file) unobserved({
    if (is.character(file) && file.exists(file)) watched$sources <- union(watched$sources, normalizePath(file))
    look_for_functions(scope)
  }))
  list2env(hooks, .AutoloadEnv)
  watch_sourced_files()
  for (name in qualified_names) watch_in_package(name)
  addTaskCallback(function(...) {
    unobserved(look_for_functions(globalenv()))
    TRUE
  })
  reg.finalizer(recorder, function(...) unobserved(finish()), onexit = TRUE)
}

make_room_for <- function(number) {
  seen[number] <<- 0
  due[number] <<- 1
}

# The recorder's own work: never seen as calls, never timed, and never the cause of an error in the script.
unobserved <- function(expr) {
  if (is_busy) return(NULL)
  is_busy <<- TRUE
  level <- .Internal(enableJIT(0))
  on.exit({
    .Internal(enableJIT(level))
    is_busy <<- FALSE
  })
  if (Sys.getpid() != recorder$process) return(NULL)  # a forked worker
  began <- now()
  result <- tryCatch(suppressWarnings(expr), error = function(condition) {
    add_record("problem", message_of(condition))
    NULL
  })
  recorder$overhead <- recorder$overhead + now() - began
  result
}

now <- function() .Internal(Sys.time())

script_clock <- function() now() - recorder$overhead

# All that an unsaved call costs. A function may come from a file that an earlier capture's run saved.
count_call <- function(number) {
  if (is_busy || number > length(seen)) return(FALSE)
  if ((seen[number] <<- seen[number] + 1) < due[number]) return(FALSE)
  due[number] <<- if (seen[number] < FIRST_CALLS) seen[number] + 1 else ceiling(seen[number] * SPACING)
  frame <- parent.frame()
  call <- unobserved(enter(number, frame))
  if (!is.null(call)) call$began <- script_clock()
  !is.null(call)
}

enter <- function(number, frame) {
  if (seen[number] == FIRST_CALLS) assign(".enter", compiler::cmpfun(.AutoloadEnv$.enter), .AutoloadEnv)  # now it pays
  frames <- as.list(sys.frames())
  depth <- Position(function(other) identical(other, frame), frames)
  definition <- sys.function(depth)
  reads <- reads_of(Filter(is_of_script, list(definition)), frame$.Generic)
  call <- list2env(list(
    name = watched$names[number], ordinal = seen[number], frame = frame, definition = definition, reads = reads,
    boxes = boxes_of(as.character(names(formals(definition))), frame), random_state = globalenv()$.Random.seed,
    surroundings = surroundings(), number = recorder$last_number <- recorder$last_number + 1L
  ))
  if (is_method(frame)) call$dispatch <- list(generic = frame$.Generic, later_classes = frame$.Class)
  call$left_out <- Filter(function(name) eval(as.call(list(missing, as.name(name))), frame), setdiff(names(call$boxes), "..."))
  if (!is.null(above <- caller_depth(depth, frames))) {
    call$caller <- watched$names[watched_number(sys.function(above))]
    call$parent <- open_call(frames[[above]])$number
  }
  if (isNamespaceLoaded("data.table") && any(grepl(BY_REFERENCE, reads$heads))) save_before_change(call, depth, frames)
  recorder$open <- c(recorder$open, call)
  call
}

# The stack alone would say that f called g in f(g()). A method belongs to its generic, though R gives both one parent.
caller_depth <- function(depth, frames) {
  parents <- sys.parents()
  while (depth > 0) {
    is_handed_on <- is_method(frames[[depth]]) || head_of(sys.call(depth)) %in% c("NextMethod", "Recall")
    follows_stack <- is_handed_on || depth > 1 && head_of(sys.call(depth - 1)) == "Recall" || parents[depth] >= depth
    depth <- if (follows_stack) depth - 1 else parents[depth]
    if (depth > 0 && !is.null(watched_number(sys.function(depth)))) return(depth)
  }
  NULL
}

is_method <- function(frame) exists(".Generic", frame, inherits = FALSE)

open_call <- function(frame) Find(function(call) identical(call$frame, frame), recorder$open, right = TRUE)

# A table that may be changed in place is saved on entry, if it can be reached without evaluating anything.
save_before_change <- function(call, depth, frames) {
  caller <- c(list(globalenv()), frames)[[sys.parents()[depth] + 1]]
  written <- as.list(sys.call(depth))
  early_id <- function(box) {
    expr <- if (!is_empty(box)) expression_in(box)
    if (!has_value(box) && is.name(expr) && list(expr) %in% written && !is.null(home <- home_of(name_of(expr), caller))) {
      box <- boxes_of(name_of(expr), home)[1][[1]]
    }
    if (!is.null(box) && has_value(box) && is.list(value_in(box))) store(value_in(box))
  }
  call$early <- list(arguments = lapply(call$boxes[names(call$boxes) != "..."], early_id), globals = lapply(call$reads$boxes, early_id))
}

on_error <- function() {
  frame <- parent.frame()
  list(function(condition) unobserved(if (!is.null(call <- open_call(frame))) call$error <- message_of(condition)))
}

leave <- function() {
  ended <- script_clock()
  result <- list(returnValue(NO_RESULT))
  frame <- parent.frame()
  unobserved(if (!is.null(call <- open_call(frame))) save_call(call, result, ended))
}

save_call <- function(call, result, ended) {
  recorder$open <- Filter(function(other) !identical(other, call), recorder$open)
  has_result <- !identical(result[[1]], NO_RESULT)
  boxes <- call$boxes[names(call$boxes) != "..."]
  dots <- if (!is.null(call$boxes[["..."]])) boxes_of_dots(call$boxes[["..."]])
  arguments <- lapply(names(call$boxes), function(name) {
    if (name == "...") Map(describe_argument, names(dots), dots, in_dots = TRUE, MoreArgs = list(call = call))
    else list(describe_argument(name, boxes[[name]], FALSE, call))
  })
  given_functions <- Filter(is_of_script, lapply(Filter(has_value, c(boxes, dots)), value_in))
  also_read <- reads_of(unname(given_functions))
  globals <- c(call$reads$boxes, also_read$boxes[setdiff(names(also_read$boxes), names(call$reads$boxes))])
  add_record("call", list(
    number = call$number, name = call$name, ordinal = call$ordinal, caller = call$caller, parent = call$parent,
    definition = if (is_of_script(call$definition)) call$definition, surroundings = call$surroundings,
    dispatch = call$dispatch,
    arguments = unname(Filter(Negate(is.null), unlist(arguments, recursive = FALSE))),
    globals = unname(Map(describe_variable, names(globals), globals, lapply(names(globals), function(name) call$early$globals[[name]]))),
    heads = c(call$reads$heads, also_read$heads),
    random_state = if (!is.null(call$random_state)) store(call$random_state),
    drew_random = !identical(call$random_state, globalenv()$.Random.seed),
    ending = if (has_result) "returned" else if (is.null(call$error)) "left" else "error",
    result = if (has_result) store(result[[1]]), error = if (!has_result) call$error, seconds = max(0, ended - call$began)
  ))
  flush_entries(recorder$path)
}

describe_variable <- function(name, box, early_id = NULL) {
  if (!has_value(box)) return(list(name = name, unsaved = "it was never evaluated"))
  value <- value_in(box)
  list(name = name, id = early_id %or% store(value), is_function = is.function(value), unsaved = why_not_data(value))
}

why_not_data <- function(value) {
  if (is.function(value)) return("it is a function")
  if (is.environment(value)) return("it is an environment")
  if (is.language(value)) return("it is a formula or other R code")
  if (inherits(value, c("connection", "DBIConnection")) || typeof(value) == "externalptr") "it is a connection" else ""
}

describe_argument <- function(name, box, in_dots, call) {
  is_left_out <- !in_dots && name %in% call$left_out
  if (is_empty(box) || is_left_out && !has_value(box)) return(NULL)
  early_id <- if (!in_dots) call$early$arguments[[name]]
  argument <- describe_variable(name, box, early_id)
  may_be_changed <- !is.null(call$early) && is.null(early_id) && !"copy" %in% summary_of(call$definition)$heads
  if (may_be_changed && has_value(box) && inherits(value_in(box), "data.table")) argument$unsaved <- "it may have been changed in place"
  expr <- expression_in(box)
  # missing() is also true of an argument that the caller's own default supplies.
  is_default <- is_left_out && identical(expr, formals(call$definition)[[name]])
  is_written <- typeof(box[[1]]) == "promise" && is.language(expr) || is.atomic(expr) && length(unclass(expr)) <= 1
  c(argument, list(expr = if (is_written) expr else quote(...), is_default = is_default, in_dots = in_dots))
}

# The id of what else a call depends on, which is written whenever it has changed.
surroundings <- function() {
  current <- list(
    options = as.list(.Options), search = search(), libraries = .libPaths(), folder = getwd(),
    variables = .Internal(Sys.getenv(character(), "")), locale = Sys.getlocale()
  )
  if (!identical(current, recorder$surroundings)) {
    recorder$surroundings <- current
    recorder$surroundings_id <- (recorder$surroundings_id %or% 0L) + 1L
    current$options <- Filter(is.atomic, current$options)
    current$variables <- unclass(Sys.getenv())
    current$locale <- vapply(c("LC_COLLATE", "LC_TIME"), Sys.getlocale, "")
    add_entry("surroundings", serialized(current), recorder$surroundings_id)
  }
  recorder$surroundings_id
}

# quit() runs no exit code, so some calls may still be open.
finish <- function() {
  for (call in rev(recorder$open)) save_call(call, list(NO_RESULT), script_clock())
  look_for_functions(globalenv())
  versions <- c(R = as.character(getRversion()), loaded_versions())
  add_record("end", list(
    names = watched$names, formals = watched$formals, unwatched = watched$unwatched, calls = seen,
    sources = watched$sources, versions = as.list(versions)
  ))
  flush_entries(recorder$path)
}
