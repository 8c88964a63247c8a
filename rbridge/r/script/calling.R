# Calls a user's function. `RSession.call` makes the request, and says what its fields mean.

prepare <- function(subject, arguments, variables, seed, counts_branches) {
  job <- new_job()
  list2env(list(encoded = variables, formals = character(), drew_random = FALSE, next_uniform = double()), job)
  job$conversion_seconds <- 0
  attempt(job, "uncallable", {
    if (!identical(subject, script$asked$subject)) {  # one call after another has the same
      request <- decode(subject)
      script$asked <- list(subject = subject, request = request, call = parse_call(request))
    }
    how <- list(arguments = decode(arguments), seed = if (!is.na(seed)) seed, counts_branches = counts_branches)
    job$request <- c(script$asked$request, how)
    job$call <- script$asked$call
    if (is.null(script$opening)) as_loading(script$opening <- open_script(job$request))
    restore(script$loaded)
    aim_at(job$call)
    job$conversion_seconds <- seconds_of(deliver(job))
    target <- with_needs(function() find_function(job$call, job$scope))
    job$formals <- formals_of(target)
    job$call <- with_arguments(job)
    job$text <- paste(c(sprintf("set.seed(%.0f)", job$request$seed), deparse1(job$call, nlines = 20L)), collapse = "; ")
    job$call <- with_paths_redirected(job$call)
  })
  job$warnings <- character()  # those of loading say nothing of this call
  job
}

execute <- function(job, repeats) {
  attempt(job, "error", for (i in seq_len(repeats)) {
    with_needs(function() {
      job$warnings <- character()
      if (!is.null(job$stream)) {  # the last call may have changed its data in place, and files
        deliver(job)
        throwaway$undo()
      }
      restore(script$loaded)
      job$global_copies <- copy_of(script$loaded$changeable)
      if (!is.null(job$request$seed)) set.seed(job$request$seed)
      job$stream <- random_state()
      job$generator <- RNGkind()
      throwaway$seconds <- 0
      failure <- tryCatch(error = identity, finally = finish_files(), {
        in_full_words(noting_accidents(job, {
          job$seconds[i] <- seconds_of(job$value <- if (job$request$counts_branches) eval_counting(job) else eval(job$call, job$scope)) - throwaway$seconds
        }))
        NULL
      })
      job$drew_random <- !identical(job$stream, random_state())
      if (!is.null(failure)) stop_for(failure, job)
    })
    job$next_uniform <- stats::runif(1)
  })
}

conclude <- function(job) {
  if (job$status == "uncallable") script$targets <- NULL  # it may be half loaded
  encoded <- raw()
  attempt(job, "unreadable", {
    arguments <- changed_variables(job)
    globals <- changed_globals(script$loaded$globals, job$global_copies)
    job$conversion_seconds <- job$conversion_seconds + seconds_of(encoded <- encode(list(by_fields(job$value), arguments, globals)))
  })
  report <- report_of(job)
  packages <- loaded_packages()
  context <- c(report[c("status", "message", "warnings")], list(
    versions = c(job$versions, packages$versions), libraries = packages$libraries, formals = job$formals,
    delivered = as.character(intersect(names(job$variables), all.vars(job$call))), drew_random = job$drew_random,
    generator = as.character(job$generator), sources = script$sources, statements = encoded_statements(),
    met_accident = isTRUE(job$met_accident), profile = script$profile
  ))
  # One call after another has the same context, which is then encoded and read only once.
  if (!identical(context, script$told$context)) script$told <- list(context = context, encoded = encode(context))
  own <- c(report[c("call", "seconds")], list(
    conversion_seconds = job$conversion_seconds, next_uniform = job$next_uniform,
    branches = if (!is.null(job$branches)) count_report(job$branches) else list()
  ))
  list(encode(own), script$told$encoded, encoded)
}

# The statements, and which of them ran. One call after another has the same.
encoded_statements <- function() {
  now <- list(script$statements, script$ran)
  if (!identical(now, script$listed)) {
    field <- function(name, type) vapply(script$statements, `[[`, type, name)
    script$listing <- encode(list(field("file", ""), field("line", 0L), readable(field("text", "")), script$ran))
    script$listed <- now
  }
  script$listing
}

# The versions of the loaded packages, and their libraries besides those that R starts with.
loaded_packages <- function() {
  namespaces <- lapply(loadedNamespaces(), .getNamespace)
  if (!identical(namespaces, script$packages$namespaces)) {
    libraries <- dirname(vapply(setdiff(loadedNamespaces(), "base"), getNamespaceInfo, "", "path"))
    script$packages <- list(namespaces = namespaces, versions = loaded_versions(), libraries = setdiff(libraries, script$libraries))
  }
  script$packages
}

parse_call <- function(request) {
  parsed <- tryCatch(parse(text = request$text, keep.source = FALSE), error = function(condition) {
    stop("R cannot read the call: ", message_of(condition))
  })
  if (length(parsed) != 1) stop("name one function, or write one call")
  if (request$is_call) parsed[[1]] else as.call(list(parsed[[1]], quote(x)))
}

deliver <- function(job) {
  may_change_in_place <- has_foreign_code()
  if (is.null(job$variables) || may_change_in_place) job$variables <- decode(job$encoded)
  job$variable_copies <- if (may_change_in_place) copy_of(job$variables)
  job$scope <- list2env(job$variables, new.env(parent = globalenv()))
}

# Runs `work`, and again after loading each thing that it turns out to need.
with_needs <- function(work) {
  repeat {
    result <- tryCatch(list(value = work()), error = identity)
    trap <- take_sprung()
    if (is.null(trap)) return(if (inherits(result, "error")) stop(result) else result$value)
    supply(trap)
  }
}

find_function <- function(call, scope) {
  if (!is.call(call)) return(NULL)
  if (!is.name(call[[1]])) return(eval(call[[1]], scope))
  get0(head_of(call), scope, mode = "function", ifnotfound = NULL) %or% {
    defined <- sort(names(Filter(is.function, loaded_globals())))
    stop("there is no function '", head_of(call), "'", if (length(defined)) paste0(". The file has: ", toString(defined)))
  }
}

formals_of <- function(target) as.character(if (is.function(target)) names(formals(args(target) %or% function() NULL)))

with_arguments <- function(job) {
  if (job$request$is_call && !length(job$request$arguments)) return(job$call)
  offered <- if (!job$request$is_call) intersect(setdiff(names(job$variables), "x"), job$formals)
  added <- c(sapply(setdiff(offered, names(job$request$arguments)), as.name, simplify = FALSE), job$request$arguments)
  if (!length(added)) return(job$call)
  if (!is.call(job$call)) stop("arguments were given, but there is no call to give them to")
  as.call(c(as.list(job$call), added))
}

# Evaluates `expr`, and rewords the errors in which R does not say what it could not find.
in_full_words <- function(expr) {
  unopened <- NULL
  withCallingHandlers(expr,
    warning = function(condition) if (startsWith(message_of(condition), "cannot open")) unopened <<- message_of(condition),
    error = function(condition) if (!is.null(text <- fuller_message(message_of(condition), unopened))) stop(text)
  )
}

# Gives better words for the error that is being raised, or NULL. `unopened` is the last warning about a file.
fuller_message <- function(text, unopened) {
  if (startsWith(text, "cannot open the connection") && !is.null(unopened)) return(paste0(text, ": ", unopened))
  wants_function <- "match.fun" %in% heads_of(as.list(sys.calls()))  # as in sapply(x, absent)
  if (wants_function && grepl("^object '.+' not found$", text)) sub("^object '(.+)' not found$", 'could not find function "\\1"', text)
}

# Raises the error again: as the function's own, unless the call or its surroundings are at fault.
stop_for <- function(failure, job) {
  text <- message_of(failure)
  if (!is.null(sprung$name)) stop(failure)
  if (grepl("object '.+' not found|could not find function", text) && !is.null(script$maker)) {
    refuse(script$maker, "was not run, and may make what the function needs: ", text, ". ", RUN_IT_ALL)
  }
  fail_as(if (is_wrong_call(failure, job)) "uncallable" else "error", text)
}

is_wrong_call <- function(failure, job) {
  text <- message_of(failure)
  quoted <- function(pattern) regmatches(text, regexec(pattern, text))[[1]][2]
  calls <- calls_in(job$call)
  if (!is.na(name <- quoted("object '(.+)' not found"))) return(name %in% all.vars(job$call))
  if (!is.na(name <- quoted('argument "(.+)" is missing, with no default'))) {
    return(any(vapply(calls, lacks_argument, NA, name, job$scope)))
  }
  # A method is called with the arguments of its generic, under another name.
  is_ours <- any(vapply(calls, function(call) identical(as.list(call)[-1], as.list(conditionCall(failure))[-1]), NA))
  is_ours && grepl("^unused argument|matched by multiple|matches multiple formal|arguments? passed to|^supplied argument name", text)
}

lacks_argument <- function(call, name, scope) {
  target <- tryCatch(find_function(call, scope), error = function(condition) NULL)
  if (typeof(target) != "closure" || name %in% names(match.call(target, call))) return(FALSE)
  name %in% names(formals(target)) || any(c("UseMethod", "standardGeneric") %in% all.names(body(target)))
}
