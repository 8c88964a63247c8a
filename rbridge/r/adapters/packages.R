# A data set of an installed package, as a matrix of the named columns (all of them by default).
dataset <- list(
  bind = function(inputs) list(load_dataset = function(name, package) {
    found <- new.env()
    utils::data(list = name, package = package, envir = found)
    get(name, found, inherits = FALSE)
  }),
  call = quote(load_dataset(name, package)),
  answer = function(fit, inputs) {
    table <- as.data.frame(fit)
    list(values = data.matrix(if (is.null(inputs$columns)) table else table[inputs$columns]))
  }
)

# Each package's version as numbers, empty where the package is missing or does not load.
versions <- list(
  call = quote(sapply(names, requireNamespace, quietly = TRUE)),
  answer = function(fit, inputs) {
    Map(function(name, loads) if (loads) unlist(utils::packageVersion(name)) else double(), inputs$names, fit)
  }
)
