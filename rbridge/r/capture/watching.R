# Finds the script's functions, and puts a preamble into each body.
#
# A wrapper would change what missing(), substitute(), sys.call() and S3 dispatch see. The preamble reaches the
# recorder by name, so a function that the script saves carries nothing captured, and runs in any other R.

watched <- list2env(list(names = character(), formals = list(), unwatched = character(), sources = character()))
defined <- new.env()  # the global functions of which the checker has been told

PREAMBLE <- quote(if (is.function(.AutoloadEnv$.enter) && .AutoloadEnv$.enter(NUMBER)) {
  on.exit(.AutoloadEnv$.leave())
  .Internal(.addCondHands("error", .AutoloadEnv$.on_error(), .GlobalEnv, NULL, TRUE))
})
AGAIN_ON_EXIT <- quote(on.exit(if (is.function(.AutoloadEnv$.leave)) .AutoloadEnv$.leave(), add = TRUE))

register <- function(name, formals, unwatched = "") {
  number <- length(watched$names) + 1L
  watched$names[number] <- name
  watched$formals[[number]] <- as.character(names(formals))
  watched$unwatched[number] <- unwatched
  make_room_for(number)
  number
}

watched_number <- function(definition) {
  body <- if (typeof(definition) == "closure") body(definition)
  if (head_of(body) != "{" || length(body) != 3 || head_of(body[[2]]) != "if") return(NULL)
  if (identical(body[[2]][[3]], PREAMBLE[[3]])) body[[2]][[2]][[3]][[2]]
}

original_body <- function(definition) if (is.null(watched_number(definition))) body(definition) else body(definition)[[3]]

watched_function <- function(definition, name, nested = TRUE) {
  body <- watched_body(body(definition), name, formals(definition), nested)
  `attributes<-`(as.function(c(formals(definition), list(body)), environment(definition)), attributes(definition))
}

watched_body <- function(body, name, formals, nested) {
  preamble <- do.call(substitute, list(PREAMBLE, list(NUMBER = register(name, formals))))
  call("{", preamble, rewritten(body, name, nested))
}

# Only statements are rewritten, never a call's arguments, which the callee may read as code.
rewritten <- function(expr, name, nested) {
  if (head_of(expr) == "on.exit") return(call("{", expr, AGAIN_ON_EXIT))
  if (nested && is_definition(expr)) {
    expr[[3]][[3]] <- watched_body(expr[[3]][[3]], paste0(name, "/", name_of(expr[[2]])), expr[[3]][[2]], nested)
  } else if (head_of(expr) %in% c("{", "if", "for", "while", "repeat")) {
    for (i in which(vapply(as.list(expr), is.call, NA))) expr[[i]] <- rewritten(expr[[i]], name, nested)
  }
  expr
}

# Runs after each top-level statement, of the script or of a file that it sources into `scope`.
look_for_functions <- function(scope) {
  if (!is.environment(scope) || !identical(topenv(scope), globalenv())) return()
  names <- setdiff(names(scope), c("...", ".First", ".Last"))
  bindings <- .Internal(getVarsFromFrame(names[!vapply(names, bindingIsActive, NA, scope)], scope, FALSE))
  is_global <- identical(scope, globalenv())
  for (name in names(bindings)[vapply(bindings, typeof, "") == "closure"]) {
    definition <- bindings[[name]]
    if (is_global && identical(defined[[name]], definition)) next
    if (is_of_script(definition) && !is.object(definition) && is.null(watched_number(definition))) {
      definition <- watched_function(definition, name)
      replace_function(name, definition, scope)
    }
    if (is_global) {
      defined[[name]] <- definition
      add_record("definition", named(list(definition), name))
    }
  }
}

watch_sourced_files <- function() {
  after_each <- function(expr) {
    if (head_of(expr) == "<-" && identical(expr[[2]], quote(yy)) && "eval" %in% all.names(expr)) {
      return(call("{", expr, quote(if (is.function(.AutoloadEnv$.sourced)) .AutoloadEnv$.sourced(envir, ofile))))
    }
    for (i in which(vapply(as.list(expr), is.call, NA))) expr[[i]] <- after_each(expr[[i]])
    expr
  }
  reader <- source
  body(reader) <- after_each(body(reader))
  replace_function("source", reader)
}

# `qualified` is "package::name". The package is not loaded for this: the script does that, or not.
watch_in_package <- function(qualified) {
  package <- sub("::.*", "", qualified)
  name <- sub("^[^:]*:::?", "", qualified)
  placeholder <- register(qualified, NULL, "its package was never loaded")
  watch <- function(...) unobserved({
    definition <- get0(name, asNamespace(package), inherits = FALSE)
    can_be_watched <- typeof(definition) == "closure" && !isS4(definition)
    watched$unwatched[placeholder] <- if (can_be_watched) "" else "its package has no such function written in plain R"
    if (can_be_watched) replace_function(name, watched_function(definition, qualified, nested = FALSE), asNamespace(package))
  })
  if (isNamespaceLoaded(package)) watch() else setHook(packageEvent(package, "onLoad"), watch)
}
