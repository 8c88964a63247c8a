cov_nnve <- list(
  packages = "covRobust",
  defaults = list(level = 0.999),
  bind = function(inputs) list(cov.nnve = once("cov.nnve", watching_eigen(covRobust::cov.nnve))),
  call = quote(cov.nnve(x, k = k, pnoise = pnoise, emconv = emconv, bound = bound, extension = extension, devsm = devsm)),
  answer = function(fit, inputs) c(
    list(
      initial_signal_probability = fit$innc$postprob, initial_location = as.vector(fit$innc$mu),
      initial_scatter = fit$innc$cov, signal_probability = fit$postprob, classification = fit$classification,
      location = as.vector(fit$mu), scatter = fit$cov
    ),
    f_rule(inputs$x, fit$mu, fit$cov, inputs$level)
  )
)
