# rrcov drops the rows that have a non-finite value.
rrcov_answer <- function(fit, inputs) {
  kept <- is.finite(rowSums(inputs$x))
  flagged <- tryCatch(!rrcov::getFlag(fit, inputs$level), error = function(condition) {
    method_failed("getFlag: ", conditionMessage(condition))
  })
  list(
    location = fit@center, scatter = fit@cov, squared_distances = realign(rrcov::getDistance(fit), kept),
    cutoff = stats::qchisq(inputs$level, ncol(inputs$x)), outliers = realign(flagged, kept)
  )
}

ogk <- list(
  packages = "rrcov",
  defaults = list(level = 0.975),
  call = quote(CovOgk(x, niter = iterations, beta = beta)),
  answer = function(fit, inputs) {
    kept <- is.finite(rowSums(inputs$x))
    c(rrcov_answer(fit, inputs), list(
      raw_location = fit@raw.center, raw_scatter = fit@raw.cov, raw_squared_distances = realign(fit@raw.mah, kept),
      raw_weights = replace(kept, kept, fit@raw.wt == 1)
    ))
  }
)

# CovMrcd does not return its six starts. They are asked for again, on tables small enough for that to be quick.
mrcd_starts <- function(fit, inputs, rows) {
  if (length(rows) > 1000) return(NULL)
  target <- as.integer(identical(inputs$target, "equicorrelation"))
  again <- rrcov:::.detmrcd(fit@X, h = fit@quan, rho = 0.5, target = target, maxcsteps = 1, save.hsets = TRUE)
  t(apply(again$initHsets, 2, function(start) seq_len(nrow(inputs$x)) %in% rows[start]))
}

mrcd <- list(
  packages = c("robustbase", "rrcov"),
  defaults = list(level = 0.975),
  call = quote(CovMrcd(x, alpha = alpha, rho = rho, target = target, maxcond = max_condition)),
  answer = function(fit, inputs) {
    rows <- which(is.finite(rowSums(inputs$x)))
    c(rrcov_answer(fit, inputs), list(
      h = fit@quan, rho = fit@rho, best = seq_len(nrow(inputs$x)) %in% rows[fit@best], log_determinant = fit@crit,
      starts = mrcd_starts(fit, inputs, rows)
    ))
  }
)

trc <- list(
  packages = "modi",
  bind = function(inputs) list(TRC = once("TRC", watching_eigen(modi::TRC))),
  # An alpha above one half is read as a level.
  call = quote(
    TRC(x, weights = weights, overlap = overlap, gamma = gamma, prob.quantile = fallback_quantile, alpha = level)
  ),
  answer = function(fit, inputs) list(
    medians = fit$medians, scales = fit$mads, location = fit$center, scatter = fit$scatter,
    squared_distances = fit$dist, cutoff = fit$cutpoint, outliers = replace(fit$outind, is.na(fit$dist), NA)
  )
)
