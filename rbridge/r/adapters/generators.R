rmst <- list(
  packages = "sn",
  call = quote(rmst(n, xi = location, Omega = x, alpha = slant, nu = df)),
  answer = function(fit, inputs) list(values = fit)
)

dmst <- list(
  packages = "sn",
  call = quote(dmst(x, xi = location, Omega = scale, alpha = slant, nu = df, log = TRUE)),
  answer = function(fit, inputs) list(log_density = fit)
)

# The mixture has no R package. It is put together here from rmst and rnorm.
contaminated_mixture <- function(x, n, contamination, distance, variance, slant, df = Inf) {
  first <- as.double(seq_len(ncol(x)) == 1)
  count <- round(contamination * n)
  regular <- sn::rmst(n - count, 0 * first, x, slant * first, df)
  outlying <- matrix(stats::rnorm(count * ncol(x), rep(distance * first, each = count), sqrt(variance)), ncol = ncol(x))
  list(values = rbind(regular, outlying), truth = seq_len(n) > n - count)
}

mixture <- list(
  packages = "sn",
  bind = function(inputs) list(contaminated_mixture = contaminated_mixture),
  call = quote(contaminated_mixture(x, n, contamination, distance, variance, slant, df = df)),
  answer = function(fit, inputs) fit
)
