# The global state of this R, so that it can be put back, and the traps in it.
#
# A trap stands where a skipped statement would have left a variable. Reading it notes which statement that
# was and stops the work, so only what the function really reads is ever loaded.

traps <- new.env()  # a variable's name -> the number of the statement
sprung <- new.env()  # the first trap that was read; kept here, as a script may catch the error
latest <- new.env()  # the settings of the last snapshot

set_trap <- function(name, number) {
  force(name)
  traps[[name]] <- number
  forget(name)
  makeActiveBinding(name, env = globalenv(), function(value) {
    if (!missing(value)) {
      forget(name)
      return(assign(name, value, envir = globalenv()))
    }
    if (is.null(sprung$name)) list2env(list(name = name, number = traps[[name]]), sprung)
    stop("'", name, "' has not been loaded")
  })
}

# exists() does not read a variable, yet its answer hangs on the skipped statement too.
ask_trap <- function(name, envir, mode, inherits) {
  if (is.character(name) && isTRUE(nzchar(name[1])) && !is.null(traps[[name[1]]])) get0(name[1], envir, mode, inherits)
}

trapped_names <- function() {
  if (!length(traps)) return(character())
  named <- intersect(names(traps), names(globalenv()))
  named[vapply(named, bindingIsActive, NA, globalenv())]
}

loaded_globals <- function() {
  names <- names(globalenv())
  mget(names[!names %in% trapped_names()], envir = globalenv())
}

# The trap that was read since this was last asked, or NULL.
take_sprung <- function() {
  trap <- if (!is.null(sprung$name)) as.list(sprung)
  sprung$name <- NULL
  trap
}

random_state <- function() {
  if (is.null(globalenv()$.Random.seed)) set.seed(NULL)
  globalenv()$.Random.seed
}

snapshot <- function() {
  random_state()  # it is a global, and holds the generator's kinds
  globals <- loaded_globals()
  c(all_settings(), list(
    globals = globals, changeable = changeable(globals), traps = mget(trapped_names(), envir = traps),
    search = search(), namespaces = loadedNamespaces()
  ))
}

all_settings <- function() {
  settings <- settings_at_a_glance()
  if (!identical(settings, latest$all$settings)) {
    locale <- vapply(c("LC_COLLATE", "LC_CTYPE", "LC_TIME"), Sys.getlocale, "")
    latest$all <- list(settings = settings, options = options(), folder = getwd(), variables = unclass(Sys.getenv()), locale = locale)
  }
  latest$all
}

# Few calls change any of these, and options() and Sys.getenv() take a millisecond to sort theirs.
settings_at_a_glance <- function() list(as.list(.Options), .Internal(Sys.getenv(character(), "")), Sys.getlocale(), getwd())

restore <- function(state) {
  if (!identical(search(), state$search)) {
    for (name in setdiff(search(), state$search)) detach(name, character.only = TRUE, force = TRUE)
  }
  rm(list = names(globalenv()), envir = globalenv())
  list2env(state$globals, globalenv())
  for (name in names(state$traps)) set_trap(name, state$traps[[name]])
  if (identical(settings_at_a_glance(), state$settings)) return()
  # A package sets its options once, as it loads, so new options stay where there are new packages.
  if (all(loadedNamespaces() %in% state$namespaces)) {
    options(sapply(setdiff(names(options()), names(state$options)), function(name) NULL, simplify = FALSE))
  }
  options(state$options[!mapply(identical, state$options, options()[names(state$options)])])
  if (!identical(unclass(Sys.getenv()), state$variables)) {
    Sys.unsetenv(setdiff(names(Sys.getenv()), names(state$variables)))
    do.call(Sys.setenv, as.list(state$variables))
  }
  for (category in names(state$locale)) {
    if (Sys.getlocale(category) != state$locale[[category]]) Sys.setlocale(category, state$locale[[category]])
  }
  if (!identical(getwd(), state$folder)) setwd(state$folder)
}
