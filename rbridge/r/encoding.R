# A value as bytes and back, in base R. rbridge/encoding.py describes the format.

FORMAT <- 1L
TYPES <- c("NULL", "logical", "integer", "double", "complex", "character", "raw", "list", "S4", "opaque", "integer64")
IS_BIG_ENDIAN <- .Platform$endian == "big"
NULL_SLOT <- as.name("\001NULL\001")  # how R stores an S4 slot that holds NULL

encode <- function(value) {
  output <- .Internal(rawConnection("encoded", raw(), "wb"))  # rawConnection() deparses its argument
  on.exit(close(output))
  write_value(value, output)
  rawConnectionValue(output)
}

write_value <- function(value, output) {
  put(charToRaw("RVAL"), output)
  put(FORMAT, output)
  write_node(value, output)
}

decode <- function(bytes) {
  input <- .Internal(rawConnection("encoded", bytes, "rb"))
  on.exit(close(input))
  stopifnot(identical(take(input, "raw", 4), charToRaw("RVAL")), take(input, "integer", 1) == FORMAT)
  read_node(input)
}

# For a short vector, the checks in writeBin() and readBin() take ten times as long as the work.
put <- function(values, output) .Internal(writeBin(values, output, NA_integer_, IS_BIG_ENDIAN, TRUE))

take <- function(input, type, count) .Internal(readBin(input, type, count, NA_integer_, TRUE, IS_BIG_ENDIAN))

write_node <- function(value, output) {
  if (is.atomic(value) && is.null(attributes(value)) && !is.null(value)) {  # most nodes
    put(c(match(typeof(value), TYPES) - 1L, length(value), 0L), output)
    return(if (is.character(value)) write_texts(value, output) else put(value, output))
  }
  if (identical(value, quote(expr = ))) value <- as.name("(empty)")  # as in the list that formals() gives
  value <- plain_form(value)
  type <- if (typeof(value) %in% TYPES) typeof(value) else "opaque"
  if (type == "double" && inherits(value, "integer64")) type <- "integer64"
  marks <- attributes_of(value, type)
  content <- switch(type, "NULL" = , S4 = NULL, opaque = description(value), `attributes<-`(value, NULL))
  put(c(match(type, TYPES) - 1L, length(content), length(marks)), output)
  switch(type,
    "NULL" = , S4 = NULL,
    list = if (!write_records(content, output)) for (i in seq_along(content)) write_node(content[[i]], output),
    character = , opaque = write_texts(content, output),
    put(content, output)
  )
  if (length(marks)) write_texts(names(marks), output)
  for (i in seq_along(marks)) write_node(marks[[i]], output)
}

# Writes many lists of single numbers under the same names at once, and says whether `items` were such.
write_records <- function(items, output) {
  if (length(items) <= 1000 || typeof(first <- items[[1]]) != "list" || !identical(names(attributes(first)), "names")) return(FALSE)
  widths <- c(logical = 4, integer = 4, double = 8)[types <- vapply(first, typeof, "", USE.NAMES = FALSE)]
  if (!length(widths) || anyNA(widths)) return(FALSE)
  cells <- unlist(items, recursive = FALSE, use.names = FALSE)
  if (typeof(cells) != "list" || length(cells) != length(items) * length(widths)) return(FALSE)
  columns <- lapply(seq_along(widths), function(j) unlist(cells[seq(j, length(cells), length(widths))], FALSE, FALSE))
  is_plain <- function(column, type) typeof(column) == type && length(column) == length(items) && is.null(attributes(column))
  if (!all(mapply(is_plain, columns, types))) return(FALSE)
  # To make the records again is quicker than to look at each of them.
  if (!identical(items, .mapply(list, `names<-`(columns, names(first)), NULL))) return(FALSE)
  node <- encode(first)[-(1:8)]
  bytes <- matrix(node, length(node), length(items))
  ends <- 12 + cumsum(12 + widths)  # each node has a head of 12 bytes
  for (j in seq_along(widths)) {
    bytes[ends[j] - widths[j] + seq_len(widths[j]), ] <- put(columns[[j]], raw())
  }
  put(as.vector(bytes), output)
  TRUE
}

# Second spellings of an ordinary value cross in the first.
plain_form <- function(value) {
  if (identical(value, NULL_SLOT)) return(NULL)
  if (typeof(value) == "pairlist") return(as.list(value))
  if (!is.object(value) || isS4(value)) return(value)
  if (inherits(value, "POSIXlt")) return(as.POSIXct(value))
  value
}

attributes_of <- function(value, type) {
  marks <- attributes(value)
  if (type == "opaque") return(marks[names(marks) == "class"])
  if (!is.null(marks[["row.names"]])) marks[["row.names"]] <- .row_names_info(value, 0L)
  marks[[".internal.selfref"]] <- NULL  # a data.table's own address
  marks
}

description <- function(value) {
  kind <- if (is.function(value)) "function" else if (is.call(value)) "call" else typeof(value)
  c(kind, if (is.language(value)) paste(trimws(deparse(value, 500L, nlines = 20L)), collapse = " ") else "")
}

write_texts <- function(texts, output) {
  gaps <- if (anyNA(texts)) which(is.na(texts))
  bytes <- put(enc2utf8(texts), raw())
  put(c(length(gaps), length(bytes), gaps), output)
  put(bytes, output)
}

read_node <- function(input) {
  head <- take(input, "integer", 3)
  type <- TYPES[head[1] + 1L]
  value <- switch(type,
    "NULL" = NULL,
    S4 = methods::getClass("S4")@prototype,
    list = lapply(seq_len(head[2]), function(i) read_node(input)),
    character = read_texts(input, head[2]),
    opaque = stop("an argument holds something that is not data: ", read_texts(input, 2)[1]),
    integer64 = take(input, "double", head[2]),
    take(input, type, head[2])
  )
  if (head[3] > 0) value <- with_attributes(value, input, head[3])
  if (type == "list") require_bit64(value)
  value
}

with_attributes <- function(value, input, count) {
  mark_names <- read_texts(input, count)
  marks <- lapply(mark_names, function(name) read_node(input))
  names(marks) <- mark_names
  marks[vapply(marks, is.null, NA)] <- list(NULL_SLOT)
  # The class goes on last, since R checks a factor or a frame against it.
  attributes(value) <- marks[order(mark_names == "class")]
  if (is.null(attr(marks[["class"]], "package"))) value else asS4(value)
}

# Without bit64's methods, R would calculate with the integers' bits as if they were doubles.
require_bit64 <- function(items) {
  is_long <- vapply(unclass(items), inherits, NA, "integer64")
  if (any(is_long) && !requireNamespace("bit64", quietly = TRUE)) {
    name <- c(names(which(is_long)), "an argument")[1]
    stop(name, " holds 64-bit whole numbers, which R's doubles cannot keep apart. ",
         "Install the R package bit64, or give them as text.", call. = FALSE)
  }
}

read_texts <- function(input, count) {
  sizes <- take(input, "integer", 2)
  gaps <- take(input, "integer", sizes[1])
  texts <- take(take(input, "raw", sizes[2]), "character", count)
  Encoding(texts) <- "UTF-8"
  texts[gaps] <- NA
  texts
}
