hb <- list(
  packages = "univOutl",
  call = quote(HBmethod(x, current, U = u, A = a, C = c, pct = quantile, return.dataframe = TRUE)),
  needs = list(return.dataframe = TRUE),
  answer = function(fit, inputs) {
    kept <- seq_along(inputs$x) %in% fit$data$id
    list(
      median_ratio = fit$median.r, effects = realign(fit$data$Escore, kept), quantiles = fit$quartiles.E,
      bounds = fit$bounds.E, outliers = realign(fit$data$outliers, kept)
    )
  }
)

SELEMIX_MODELS <- c(normal = "N", lognormal = "LN")

# ml.est refuses NaN, and takes only NA for a missing value.
with_na <- function(inputs) list(x = replace(inputs$x, is.na(inputs$x), NA))

contamination_model <- list(
  packages = "SeleMix",
  defaults = list(model = "normal"),
  bind = with_na,
  call = function(inputs) bquote(ml.est(
    y = x, x = X, model = .(SELEMIX_MODELS[[inputs$model]]), lambda = inflation, w = error_rate,
    lambda.fix = fix_inflation, w.fix = fix_error_rate, eps = tolerance, max.iter = max_rounds, t.outl = threshold
  )),
  answer = function(fit, inputs) list(
    rounds = fit$n.iter, converged = fit$is.conv, coefficients = fit$B, scatter = fit$sigma,
    inflation = fit$lambda, error_rate = fit$w, normal_bic = fit$bic.aic[["BIC.norm"]],
    # When a small lambda stops the fit, the likelihood is still that of the round before.
    bic = if (fit$lambda >= 0.5) fit$bic.aic[["BIC.mix"]],
    probabilities = fit$tau, predicted = fit$ypred,
    outliers = replace(fit$outlier, rowSums(!is.na(as.matrix(inputs$x))) == 0, NA)
  )
)

influence <- list(
  packages = "SeleMix",
  call = quote(sel.edit(x, predicted, wgt = weights, t.sel = threshold)),
  answer = function(fit, inputs) list(
    scores = fit[, "global.score"], ranks = fit[, "rank"],
    remaining = unclass(fit)[, endsWith(colnames(fit), ".reserr"), drop = FALSE],
    outliers = replace(fit[, "sel"], rowSums(!is.na(inputs$x)) == 0, NA)
  )
)
