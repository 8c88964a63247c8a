# Finds the lines of any part of a function or a script.
#
# R keeps lines only for whole statements. So a source is parsed a second time, with each name and constant replaced
# by the number of its token. This twin has the shape of the code, and any part of it tells where it stands.

LEAVES <- c("SYMBOL", "SYMBOL_FUNCTION_CALL", "NUM_CONST", "STR_CONST", "NULL_CONST")

known_sources <- new.env()  # by name

# Parses the `lines` of a file or of a deparsed function. A source that cannot be parsed has no code.
new_source <- function(name, lines, is_file) {
  source <- list2env(list(name = name, lines = lines, is_file = is_file, unplaced = 0L, functions = list()))
  settings <- options(keep.parse.data = TRUE)
  on.exit(options(settings))
  read <- function(lines) tryCatch(suppressWarnings(parse(text = lines, keep.source = TRUE)), error = function(condition) NULL)
  tokens <- utils::getParseData(read(lines) %or% read(iconv(lines, "UTF-8", "ASCII", sub = "x")))
  if (NROW(tokens)) {
    tokens <- tokens[tokens$terminal & !tokens$token %in% c("COMMENT", "LINE_DIRECTIVE"), ]
    source$token_lines <- tokens$line1
    try(silent = TRUE, {
      source$twin <- parse(text = twin_text(tokens), keep.source = FALSE)
      source$code <- suppressWarnings(parse(text = lines, keep.source = FALSE))
    })
    for (i in seq_along(source$code)) note_functions(source, source$code[[i]], source$twin[[i]])
  }
  known_sources[[name]] <- source
}

twin_text <- function(tokens) {
  numbered <- paste0("L", seq_len(nrow(tokens)))
  texts <- ifelse(tokens$token %in% LEAVES, numbered, tokens$text)
  texts <- ifelse(tokens$token %in% c("NEXT", "BREAK"), paste0(numbered, "()"), texts)
  begins_line <- tokens$line1 > c(0, utils::head(tokens$line2, -1))
  paste0(ifelse(begins_line, "\n", " "), texts, collapse = "")
}

file_source <- function(file, name = file) known_sources[[name]] %or% new_source(name, lines_in(file), is_file = TRUE)

lines_in <- function(file) {
  lines <- tryCatch(suppressWarnings(readLines(file, warn = FALSE)), error = function(condition) character())
  sub("^\ufeff", "", iconv(lines, "UTF-8", "UTF-8", sub = "x"))
}

# Lists each `function` in `expr` among the source's functions.
note_functions <- function(source, expr, twin, name = "", is_inner = FALSE) {
  if (!is.call(expr) || length(expr) != length(twin) || !"function" %in% all.names(expr)) return()
  is_function <- head_of(expr) == "function"
  if (is_function) {
    found <- list(source = source, name = name, expr = expr, twin = twin, is_inner = is_inner, words = all.names(expr[[3]]))
    source$functions <- c(source$functions, list(found))
  }
  for (i in calls_among(expr)) {
    note_functions(source, expr[[i]], twin[[i]], if (is_definition(expr)) name_of(expr[[2]]) else "", is_inner || is_function)
  }
}

calls_among <- function(expr) which(vapply(as.list(expr), is.call, NA, USE.NAMES = FALSE))

# Finds where a function is written: in one of `files`, or else in its own deparsed text.
place_of_function <- function(definition, name, files) {
  scope <- topenv(environment(definition))
  sources <- lapply(files, file_source)
  reference <- attr(attr(definition, "srcref"), "srcfile")$filename
  if (isNamespace(scope) && isTRUE(file.exists(reference %or% ""))) {
    sources <- list(file_source(reference, file.path(getNamespaceName(scope), "R", basename(reference))))
  }
  if (!is.null(reference)) definition <- utils::removeSource(definition)
  words <- all.names(body(definition))
  written <- unlist(lapply(sources, `[[`, "functions"), recursive = FALSE)
  # Texts are no part of the match, since a path in the code may have been redirected.
  alike <- rev(written[vapply(lapply(written, `[[`, "words"), identical, NA, words)])
  fit <- vapply(alike, function(found) 2 * identical(found$expr[[3]], body(definition)) + (found$name == name), 0)
  if (length(alike)) return(alike[[which.max(fit)]])
  title <- if (isNamespace(scope)) paste0(getNamespaceName(scope), "::", name) else name
  lines <- deparse(as.function(c(formals(definition), list(body(definition)))))
  while (!identical(known_sources[[title]]$lines %or% lines, lines)) title <- paste0(title, "'")
  source <- known_sources[[title]] %or% new_source(title, lines, is_file = FALSE)
  list(source = source, twin = source$twin[[1]], is_inner = FALSE)
}

# Gives the twin of `expr`, or NULL where the two part. deparse() may add brackets.
matching_twin <- function(expr, twin) {
  while (head_of(twin) == "(" && head_of(expr) != "(") twin <- twin[[2]]
  if (length(expr) == length(twin)) twin
}

# Gives the numbers of the first and the last token of a twin, or NULL if it has none.
span_of <- function(twin) {
  numbers <- as.integer(substring(grep("^L[0-9]+$", all.names(twin), value = TRUE), 2))
  if (length(numbers)) range(numbers)
}
