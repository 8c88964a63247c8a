# Runs an adapter: a list with
#   packages  what must be attached
#   call      the quoted call in terms of the inputs' names, or a function(inputs) giving it. An argument
#             whose input was not given is left out, so that R's own default applies
#   defaults  inputs to assume when not given (optional)
#   bind      function(inputs) giving more objects for the call to see (optional)
#   needs     arguments that a user's own call must be given for `answer` to read its result (optional)
#   answer    function(fit, inputs) giving a flat named list of numbers, with one entry per input row
#             in each per-row field

runner <- environment()
watched <- new.env()
remembered <- new.env()

prepare <- function(file, name, inputs) {
  job <- new_job()
  watched$eigenvectors <- NULL
  attempt(job, "unavailable", {
    job$adapter <- get(name, envir = once(file, sourced(file, runner)), inherits = FALSE)
    job$inputs <- utils::modifyList(as.list(job$adapter$defaults), inputs)
    for (package in job$adapter$packages) {
      job$versions[[package]] <- once(paste0("package:", package), attached_version(package))
    }
    bound <- if (!is.null(job$adapter$bind)) job$adapter$bind(job$inputs)
    job$scope <- list2env(as.list(bound), list2env(job$inputs, parent = globalenv()))
    if (is.null(job$inputs$as_written)) {
      call <- if (is.function(job$adapter$call)) job$adapter$call(job$inputs) else job$adapter$call
      job$call <- fill_in(call, job$inputs, job$scope)
    } else {
      take_written_call(job)
    }
    job$text <- paste(c(
      sprintf("library(%s)", job$adapter$packages),
      sprintf("set.seed(%.0f)", job$inputs[["seed"]]),
      deparse1(job$call, collapse = "\n")
    ), collapse = "; ")
  })
  job
}

attached_version <- function(package) {
  if (!nzchar(system.file(package = package))) {
    stop("the R package ", package, " is not installed; `outlierbench refs --install` installs it")
  }
  suppressPackageStartupMessages(library(package, character.only = TRUE))
  utils::packageDescription(package)$Version
}

execute <- function(job, repeats) {
  seed <- job$inputs[["seed"]]
  attempt(job, "error", for (i in seq_len(repeats)) {
    if (!is.null(seed)) set.seed(seed, "default", "default", "default")
    began <- Sys.time()
    fit <- eval(job$call, job$scope)
    ended <- Sys.time()
    job$fit <- fit
    job$seconds[i] <- as.double(ended) - as.double(began)
  })
}

conclude <- function(job) {
  answer <- list()
  attempt(job, "unreadable", {
    found <- c(job$adapter$answer(job$fit, job$inputs), list(eigenvectors = watched$eigenvectors))
    if (!is.null(job$inputs$as_written) && length(found$location) && all(is.na(found$location))) {
      method_failed("its estimates are all NA")
    }
    answer <- lapply(Filter(Negate(is.null), found), as_doubles)
  })
  c(report_of(job), list(answer = answer))
}

# Settings are written into the call, so that the audit trail shows them; data stay variables.
fill_in <- function(call, inputs, scope) {
  if (!is.null(names(call))) {
    absent <- function(part) is.name(part) && !exists(as.character(part), scope, inherits = FALSE)
    call <- call[!(nzchar(names(call)) & vapply(as.list(call), absent, NA))]
  }
  settings <- Filter(function(value) length(value) == 1 && is.null(dim(value)), inputs)
  do.call(substitute, list(call, settings[!names(settings) %in% c("x", deparse(call[[1]]))]))
}

# A user's own call in place of the adapter's. It sees the data under the user's names, and no setting.
take_written_call <- function(job) {
  call <- str2lang(job$inputs$as_written)
  name <- utils::tail(as.character(call[[1]]), 1)
  variables <- stats::setNames(mget(job$inputs$written_arrays, job$scope, inherits = TRUE), job$inputs$written_names)
  if (exists(name, job$scope, inherits = FALSE)) {
    call[[1]] <- as.name(name)  # the adapter's copy, which `package::` would pass by
    variables[[name]] <- job$scope[[name]]
  }
  for (needed in names(job$adapter$needs)) call[[needed]] <- job$adapter$needs[[needed]]
  job$call <- call
  job$scope <- list2env(variables, parent = globalenv())
}

as_doubles <- function(value) {
  if (!is.numeric(value) && !is.logical(value)) stop("a result is of class ", class(value)[1], ", not numbers")
  if (length(dim(value)) > 1) array(as.double(value), dim(value)) else as.double(value)
}

# Helpers for adapters.

once <- function(key, value) {
  if (is.null(remembered[[key]])) remembered[[key]] <- value
  remembered[[key]]
}

sourced <- function(file, parent = globalenv()) {
  scope <- new.env(parent = parent)
  source(file, local = scope, chdir = TRUE)
  scope
}

# A copy of `method` that leaves behind the eigenvectors it used: LAPACK picks their signs, and
# nothing outside R can predict them.
watching_eigen <- function(method) {
  eigen <- function(...) {
    axes <- base::eigen(...)
    watched$eigenvectors <- axes$vectors
    axes
  }
  environment(method) <- list2env(list(eigen = eigen), parent = environment(method))
  compiler::cmpfun(method)
}

# For a method that reports its failure in its result instead of raising it.
method_failed <- function(...) fail_as("error", ...)

# Puts back, as NA, the rows that a method dropped.
realign <- function(values, kept) {
  if (is.null(values) || length(values) == length(kept)) return(values)
  stopifnot(length(values) == sum(kept))
  replace(rep(NA_real_, length(kept)), kept, values)
}

# The F rule of the comparison study, for references that leave flagging to their caller.
f_rule <- function(x, location, scatter, level) {
  n <- nrow(x)
  p <- ncol(x)
  distances <- tryCatch(stats::mahalanobis(x, location, scatter), error = function(condition) {
    method_failed("mahalanobis: ", conditionMessage(condition))
  })
  cutoff <- stats::qf(level, p, n - p) * (n^2 - 1) * p / (n * (n - p))
  list(squared_distances = distances, cutoff = cutoff, outliers = distances > cutoff)
}
