# A user's function from a user's file, unedited. Inputs besides the data: `file`, `name`, `column_names`,
# `as_frame`, the `paths` of the wanted `fields`, and the function's own arguments as "argument.NAME".

load_function <- function(inputs) {
  found <- get0(inputs$name, once(inputs$file, sourced(inputs$file)), mode = "function")
  if (is.null(found)) {
    scope <- once(inputs$file, NULL)
    defined <- Filter(function(name) is.function(scope[[name]]), ls(scope))
    stop("there is no function '", inputs$name, "'. The file has: ", toString(defined))
  }
  found
}

follow <- function(value, path) {
  for (step in strsplit(path, ".", fixed = TRUE)[[1]]) value <- part(value, step)
  value
}

part <- function(value, name) {
  if (isS4(value) && methods::.hasSlot(value, name)) return(methods::slot(value, name))
  if (is.list(value) || is.environment(value)) value[[name]]
}

own_function <- list(
  bind = function(inputs) {
    x <- inputs$x
    colnames(x) <- inputs$column_names
    stats::setNames(list(load_function(inputs), if (inputs$as_frame) as.data.frame(x) else x), c(inputs$name, "x"))
  },
  call = function(inputs) {
    offered <- intersect(intersect(c("seed", "weights"), names(inputs)), names(formals(load_function(inputs))))
    given <- inputs[startsWith(names(inputs), "argument.")]
    names(given) <- sub("^argument[.]", "", names(given))
    arguments <- utils::modifyList(sapply(offered, as.name, simplify = FALSE), given)
    as.call(c(as.name(inputs$name), quote(x), arguments))
  },
  answer = function(fit, inputs) {
    # A name may itself hold a dot, as raw.cov does.
    pick <- function(path) if (is.null(part(fit, path))) follow(fit, path) else part(fit, path)
    found <- if (is.atomic(fit)) list(outliers = fit) else stats::setNames(lapply(inputs$paths, pick), inputs$fields)
    c(found, list(next_uniform = stats::runif(1)))
  }
)
