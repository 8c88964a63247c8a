bem <- list(
  packages = "modi",
  call = quote(
    BEM(x, weights = weights, v = version, c0 = start_factor, alpha = alpha, better.estimation = better_estimation)
  ),
  # BEM's `cutpoint` is the smallest distance among the outliers; the cutoff itself is not returned.
  answer = function(fit, inputs) list(
    rounds = fit$number.of.iterations, location = fit$center, scatter = fit$scatter,
    squared_distances = fit$dist, outliers = replace(fit$outind, is.na(fit$dist), NA)
  )
)

wbacon <- list(
  packages = "wbacon",
  defaults = list(version = 2, threads = 1),
  call = quote(
    wBACON(x, weights = weights, alpha = alpha, collect = start_factor, version = c("V1", "V2")[version],
           n_threads = threads)
  ),
  answer = function(fit, inputs) {
    if (!fit$converged) method_failed("wBACON did not converge, and returned NA")
    list(
      rounds = fit$maxiter - 1, location = fit$center, scatter = fit$cov, squared_distances = fit$dist^2,
      cutoff = fit$cutoff^2, outliers = fit$subset == 0
    )
  }
)
