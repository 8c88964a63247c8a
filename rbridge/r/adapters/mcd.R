# Rows with a non-finite value are dropped by covMcd, from some fields but not from others.
mcd_answer <- function(fit, x) {
  kept <- is.finite(rowSums(x))
  exact_fit <- !is.null(fit$singularity) && !is.finite(fit$crit)
  list(
    h = fit$quan, best = if (length(fit$best)) seq_len(nrow(x)) %in% which(kept)[fit$best],
    log_determinant = fit$crit, hyperplane = if (exact_fit) fit$singularity$coeff,
    raw_factors = fit$raw.cnp2, raw_location = fit$raw.center, raw_scatter = as.matrix(fit$raw.cov),
    raw_squared_distances = if (length(fit$raw.mah)) realign(fit$raw.mah, kept),
    factors = if (!exact_fit) fit$cnp2, location = fit$center, scatter = as.matrix(fit$cov),
    squared_distances = if (length(fit$mah)) realign(fit$mah, kept),
    cutoff = stats::qchisq(0.975, ncol(x)), outliers = realign(fit$mcd.wt, kept) == 0
  )
}

robustbase <- list(
  packages = "robustbase",
  call = quote(covMcd(x, alpha = alpha, nsamp = starts, use.correction = correction, initHsets = subset)),
  answer = function(fit, inputs) mcd_answer(fit, inputs$x)
)

rrcov <- list(
  packages = c("robustbase", "rrcov"),
  call = quote(CovMcd(x, alpha = alpha, nsamp = starts, use.correction = correction)),
  answer = function(fit, inputs) {
    slots <- sapply(methods::slotNames(fit), methods::slot, object = fit, simplify = FALSE)
    mcd_answer(c(slots, list(mcd.wt = fit@wt)), inputs$x)
  }
)

deterministic <- utils::modifyList(robustbase, list(defaults = list(starts = "deterministic")))
