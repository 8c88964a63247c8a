# MASS::boxcox gives the profile on a grid only, so its maximum is found by optimize.
box_cox_profile <- function(x, powers) {
  model <- lm(x ~ 1, y = TRUE)
  profile <- function(power) MASS::boxcox(model, lambda = power, plotit = FALSE, eps = 1e-8)$y
  best <- optimize(profile, range(powers), maximum = TRUE, tol = 1e-10)
  list(log_likelihoods = profile(powers), power = best$maximum)
}

box_cox <- list(
  packages = "MASS",
  bind = function(inputs) list(box_cox_profile = box_cox_profile),
  call = quote(box_cox_profile(x, powers)),
  answer = function(fit, inputs) fit
)

donors <- list(
  packages = "gower",
  call = quote(gower_topn(data.frame(size = recipients), data.frame(size = x), n = 1, nthread = 1)),
  answer = function(fit, inputs) list(donors = as.vector(fit$index))
)
