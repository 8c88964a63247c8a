# Puts a probe into each branch of some code.
#
# Many functions read their arguments as text: data.frame() names columns by them, and lm() stores them. So only
# arguments that are known to be merely evaluated are entered. A branch in any other is listed as skipped.

NEVER_ENTERED <- c("quote", "bquote", "substitute", "expression", "alist", "~", "expr", "exprs", "quo", "quos", ".Internal", "missing")
PLAIN <- c(
  "mean", "median", "quantile", "var", "sd", "mad", "weighted.mean", "sort", "order", "rev", "unique", "diff", "cut", "split",
  "paste", "paste0", "sprintf", "cat", "print", "message", "warning", "stop", "format", "structure", "cbind", "rbind", "table",
  "lapply", "sapply", "vapply", "mapply", "tapply", "apply", "Map", "Reduce", "Filter", "do.call", "ave", "matrix", "factor",
  "as.vector", "head", "tail", "seq", "merge", "try", "tryCatch", "withCallingHandlers", "suppressWarnings", "suppressMessages",
  "local", "with", "within", "system.time", "write.csv", "write.csv2", "write.table", "write_csv", "fwrite", "saveRDS",
  "coalesce", "bind_rows", "rbindlist", ":=", "let", "%in%"
)
# These name a column by an argument's text, unless it has a name. Their first argument may be the table.
COLUMN_MAKERS <- c("data.frame", "data.table", "tibble", ".")
VERBS <- c(
  "mutate", "transmute", "transform", "summarise", "summarize", "reframe", "group_by", "ungroup", "arrange", "select", "rename",
  "count", "distinct", "pull", "left_join", "inner_join", "full_join", "anti_join", "semi_join", "as.data.frame"
)
READING_CODE <- c(
  "substitute", "match.call", "sys.call", "sys.calls", "UseMethod", "standardGeneric", "...", "enquo", "enquos", "enexpr",
  "enexprs", "ensym", "ensyms"
)
CONDITIONS <- c(
  "<", ">", "<=", ">=", "==", "!=", "&", "|", "!", "xor", "%in%", "%chin%", "%like%", "%between%", "between", "is.na", "is.nan",
  "is.finite", "is.infinite", "grepl", "startsWith", "endsWith", "nzchar", "duplicated", "complete.cases", "str_detect", "if_any", "if_all"
)
# All that probed() has a rule for.
BRANCHING <- c(
  "if", "switch", "for", "while", "function", "ifelse", "if_else", "fifelse", "case_when", "fcase", "pmin", "pmax", "[", "which",
  "replace", "filter", "subset"
)
STOPPING <- c("stop", "abort", "cli_abort", ".Defunct")
MAGRITTR_PIPES <- c("%>%", "%<>%", "%T>%", "%$%")

# A unit is a function or a script that is being rewritten. It gathers the `numbers` of its branches.
new_unit <- function(source, owner, code, scope = NULL) {
  assignments <- Filter(function(call) head_of(call) %in% c("<-", "=") && length(call) == 3 && is.name(call[[2]]), code)
  unit <- list2env(list(source = source, owner = owner, scope = scope, masks = character(), numbers = integer(), is_skipping = FALSE))
  for (call in assignments) if (is_condition(call[[3]], unit)) unit$masks <- c(unit$masks, name_of(call[[2]]))
  unit
}

is_condition <- function(expr, unit) {
  if (head_of(expr) == "(") return(is_condition(expr[[2]], unit))
  if (is.name(expr)) name_of(expr) %in% unit$masks else head_of(expr) %in% CONDITIONS && !is_injection(expr)
}

# Whether a probe around an argument would change what it means, as with `...`, magrittr's dot and rlang's `!!!`.
is_injection <- function(expr) {
  if (is.name(expr)) return(name_of(expr) %in% c("", ".", "..."))
  head_of(expr) == "!" && head_of(expr[[2]]) == "!" && head_of(expr[[2]][[2]]) == "!"
}

# Adds a branch of the construct whose twin is `whole`. It stands at its part `at`, which also tells it from the others.
add_branch <- function(unit, whole, at, kind, code = NULL) {
  source <- unit$source
  span <- span_of(whole)
  place <- if (is.null(span)) source$unplaced <- source$unplaced + 1L else paste(span, collapse = "-")
  lines <- source$token_lines[span_of(whole[[at]]) %or% span[c(1, 1)] %or% c(1, 1)] %or% c(1L, 1L)
  role <- if (unit$is_skipping) "skipped" else if (only_stops(code)) "stop" else "counted"
  number <- branch_number(list(
    source = source$name, key = paste(place, at, kind), line = lines[1], last_line = lines[2], kind = kind, role = role, owner = unit$owner
  ))
  unit$numbers <- c(unit$numbers, number)
  number
}

# The statements before the stop() may only prepare its message.
only_stops <- function(code) {
  if (head_of(code) != "{" || length(code) == 1) return(head_of(code) %in% STOPPING)
  leading <- as.list(code)[-c(1, length(code))]
  only_stops(code[[length(code)]]) && !any(c("return", "next", "break", "<<-", "if") %in% unlist(lapply(leading, all.names)))
}

may_branch <- function(expr) any(all.names(expr) %in% BRANCHING)

# Gives `expr` with its probes. A call that `is_piped` gets its first argument from magrittr.
probed <- function(expr, twin, unit, is_piped = FALSE) {
  if (!is.call(expr) || !may_branch(expr)) return(expr)
  twin <- matching_twin(expr, twin)
  head <- head_of(expr)
  is_piped <- is_piped && !any(vapply(as.list(expr)[-1], identical, NA, quote(.)))
  original <- expr
  entered <- entered_parts(expr, head, unit)
  for (i in calls_among(expr)) {
    is_entered <- i %in% entered || !head %in% NEVER_ENTERED && head_of(expr[[i]]) == "function"
    if (head == "case_when" && head_of(expr[[i]]) == "~") {
      for (side in setdiff(calls_among(expr[[i]]), 1)) expr[[i]][[side]] <- probed(expr[[i]][[side]], matching_twin(expr[[i]], twin[[i]])[[side]], unit)
    } else if (is_entered) {
      expr[[i]] <- probed(expr[[i]], twin[[i]], unit, is_piped = head %in% MAGRITTR_PIPES && i == 3)
    } else {
      skipping(unit, probed(expr[[i]], twin[[i]], unit))
    }
  }
  unnamed <- unnamed_parts(expr)
  conditions <- function(parts) Filter(function(i) is_condition(original[[i]], unit), parts)
  switch(head,
    "if" = with_else(with_counters(expr, seq_along(expr)[-(1:2)], c("if", "else"), twin, unit), twin, unit),
    "switch" = with_counters(expr, filled_parts(expr, from = if (is_piped) 2 else 3), "switch", twin, unit),
    "for" = , "while" = with_counters(expr, length(expr), "loop", twin, unit),
    "function" = with_counters(with_probed_defaults(expr, twin, unit), 3, "function", twin, unit),
    "ifelse" = , "if_else" = , "fifelse" = {
      test <- c(which(names(expr) %in% c("test", "condition")), unnamed)[1]
      if (is_piped || is.na(test) || is_injection(expr[[test]])) skip(expr, twin, unit) else with_conditions(expr, test, twin, unit)
    },
    "case_when" = , "fcase" = if (is_piped) skip(expr, twin, unit) else with_cases(expr, unnamed, twin, unit),
    "pmin" = , "pmax" = with_extremes(expr, twin, unit, is_piped),
    "[" = with_conditions(expr, conditions(entered[-1]), twin, unit),
    "which" = , "replace" = with_conditions(expr, conditions(intersect(unnamed, 2 + (head == "replace") - is_piped)), twin, unit),
    "filter" = , "subset" = with_conditions(expr, conditions(c(unnamed, which(names(expr) == "subset"))), twin, unit),
    expr
  )
}

unnamed_parts <- function(expr) setdiff(which(!nzchar(names(expr) %or% character(length(expr)))), 1)

filled_parts <- function(expr, from) Filter(function(i) i >= from && !identical(expr[[i]], quote(expr = )), seq_along(expr))

# Gives the positions in a call of the parts that are only evaluated.
entered_parts <- function(expr, head, unit) {
  every <- seq_along(expr)
  unnamed <- unnamed_parts(expr)
  if (head %in% NEVER_ENTERED) return(integer())
  if (head == "[") return(intersect(c(unnamed, which(names(expr) %in% c("i", "j"))), 2:4))  # not data.table's `by` and `on`
  if (head %in% COLUMN_MAKERS) return(setdiff(every, unnamed))
  if (head %in% VERBS) return(c(setdiff(every, unnamed), if (length(expr) > 1 && head_of(expr[[2]]) %in% c(VERBS, "filter", "subset", "[")) 2))
  own <- c("ifelse", "if_else", "fifelse", "case_when", "fcase", "pmin", "pmax", "filter", "subset", MAGRITTR_PIPES)
  if (head %in% c(PLAIN, own) || only_evaluates(head, unit)) every else 1
}

# Whether the function `name` is a primitive, or one of R's or the source's own that shows no sign of reading code.
only_evaluates <- function(name, unit) {
  if (!nzchar(name)) return(FALSE)
  written <- Filter(function(found) found$name == name, unit$source$functions)
  found <- if (!length(written)) unit$scope[[name]] %or% baseenv()[[name]] %or% asNamespace("stats")[[name]]
  if (is.primitive(found)) return(TRUE)
  if (!length(written) && !is.function(found)) return(FALSE)
  words <- if (length(written)) unlist(lapply(written, `[[`, "words")) else all.names(body(found))
  has_embrace <- any(words[-1] == "{" & utils::head(words, -1) == "{")
  !any(words %in% READING_CODE) && !has_embrace
}

skipping <- function(unit, work) {
  was_skipping <- unit$is_skipping
  unit$is_skipping <- TRUE
  work
  unit$is_skipping <- was_skipping
}

# Lists a construct whose arms cannot be told, and leaves it as it is.
skip <- function(expr, twin, unit) {
  skipping(unit, add_branch(unit, twin, 1, "case"))
  expr
}

with_counters <- function(expr, parts, kinds, twin, unit) {
  kinds <- rep_len(kinds, length(parts))
  for (k in seq_along(parts)) {
    arm <- expr[[parts[k]]]
    expr[[parts[k]]] <- call("{", counter(add_branch(unit, twin, parts[k], kinds[k], arm)), arm)
  }
  expr
}

with_else <- function(expr, twin, unit) {
  if (length(expr) == 3) expr[[4]] <- call("{", counter(add_branch(unit, twin, 2, "no else")), quote(invisible(NULL)))
  expr
}

with_probed_defaults <- function(expr, twin, unit) {
  for (i in calls_among(expr[[2]])) expr[[2]][[i]] <- probed(expr[[2]][[i]], twin[[2]][[i]], unit)
  expr
}

with_conditions <- function(expr, parts, twin, unit) {
  for (i in parts) {
    expr[[i]] <- as.call(list(quote(.AutoloadEnv$.condition), expr[[i]], add_branch(unit, twin, i, "true"), add_branch(unit, twin, i, "false")))
  }
  expr
}

# case_when() has each condition on the left of a formula, and fcase() has it before its value.
with_cases <- function(expr, parts, twin, unit) {
  has_formulas <- head_of(expr) == "case_when"
  is_readable <- function(part) if (has_formulas) head_of(part) == "~" && length(part) == 3 else !is_injection(part)
  if (!length(parts) || !all(vapply(as.list(expr)[parts], is_readable, NA))) return(skip(expr, twin, unit))
  if (!has_formulas) parts <- parts[seq_along(parts) %% 2 == 1]
  numbers <- vapply(parts, function(i) add_branch(unit, twin, i, "case"), 0L)
  for (k in seq_along(parts)) {
    path <- c(parts[k], if (has_formulas) 2)
    is_total <- isTRUE(expr[[path]]) || identical(expr[[path]], quote(T))
    otherwise <- if (k == length(parts) && !is_total) add_branch(unit, twin, c(which(names(expr) %in% c(".default", "default")), 1)[1], "no case")
    expr[[path]] <- as.call(c(list(quote(.AutoloadEnv$.case), expr[[path]], numbers[k], numbers[1]), otherwise))
  }
  expr
}

with_extremes <- function(expr, twin, unit, is_piped) {
  operands <- setdiff(seq_along(expr), c(if (!is_piped) 1, which(names(expr) == "na.rm")))
  is_spread <- function(part) is_injection(part) && !identical(part, quote(.))
  if (any(vapply(as.list(expr)[-1], is_spread, NA))) return(skip(expr, twin, unit))
  if (length(operands) < 2) return(expr)
  numbers <- vapply(seq_along(operands), function(k) add_branch(unit, twin, operands[k], paste("operand", k)), 0L)
  expr[[1]] <- as.call(list(quote(.AutoloadEnv$.extreme), expr[[1]], numbers))
  expr
}

# Gives a probed copy of a function, and the numbers of its branches. To be called is a branch only of an inner function.
probed_function <- function(definition, name, files) {
  is_straight <- !may_branch(as.call(c(quote(list), formals(definition), list(body(definition)))))
  if (is_straight && identical(environment(definition), globalenv())) return(list(copy = definition, numbers = integer()))
  place <- place_of_function(definition, name, files)
  scope <- topenv(environment(definition))
  owner <- if (isNamespace(scope)) paste0(getNamespaceName(scope), "::", name) else name
  unit <- new_unit(place$source, owner, calls_in(body(definition)), if (isNamespace(scope)) scope)
  expr <- call("function", formals(definition), body(definition), NULL)
  twin <- matching_twin(expr, place$twin)
  expr[3] <- list(probed(expr[[3]], twin[[3]], unit))
  expr <- with_probed_defaults(expr, twin, unit)
  if (place$is_inner) expr <- with_counters(expr, 3, "function", twin, unit)
  if (!length(unit$numbers)) return(list(copy = definition, numbers = integer()))
  copy <- as.function(c(as.list(expr[[2]]), list(expr[[3]])), environment(definition))
  attributes(copy) <- attributes(definition)
  list(copy = if (isS4(definition)) asS4(copy) else copy, numbers = unit$numbers)
}

# Gives statement `number` of a source with its probes. The source gathers the numbers of all its branches.
probed_statement <- function(expr, source, number) {
  source$unit <- source$unit %or% new_unit(source, "", unlist(lapply(source$code, calls_in), recursive = FALSE))
  probed(expr, if (number <= length(source$twin)) source$twin[[number]], source$unit)
}
