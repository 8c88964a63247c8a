# cellWise numbers rows and columns among those that it keeps. These put its values back in the input's places.
placing <- function(x, rows, columns) list(
  cells = function(values, fill = NA) {
    spread <- matrix(fill, nrow(x), ncol(x))
    spread[rows, columns] <- values
    spread
  },
  rows = function(values) replace(rep(NA, nrow(x)), rows, values),
  columns = function(values) replace(rep(NA, ncol(x)), columns, values),
  square = function(values) {
    spread <- matrix(NA, ncol(x), ncol(x))
    spread[columns, columns] <- values
    spread
  }
)

ddc <- list(
  packages = "cellWise",
  defaults = list(level = 0.99, least_correlation = 0.5),
  call = quote(DDC(x, list(tolProb = level, corrlim = least_correlation, silent = TRUE))),
  answer = function(fit, inputs) {
    place <- placing(inputs$x, fit$rowInAnalysis, fit$colInAnalysis)
    list(
      centres = place$columns(fit$locX), scales = place$columns(fit$scaleX), predicted = place$cells(fit$Xest),
      residuals = place$cells(fit$stdResid), row_scores = place$rows(fit$Ti),
      cell_outliers = place$cells(seq_along(fit$Xest) %in% fit$indcells, FALSE),
      outliers = place$rows(replace(seq_along(fit$Ti) %in% fit$indrows, is.na(fit$Ti), NA))
    )
  }
)

cell_mcd <- list(
  packages = "cellWise",
  call = quote(cellMCD(
    x, alpha = alpha, quant = level, crit = tolerance, noCits = most_steps, lmin = least_eigenvalue,
    checkPars = list(silent = TRUE)
  )),
  # cellMCD flags no rows. They are flagged here from its estimates, by their observed cells.
  answer = function(fit, inputs) {
    kept <- checkDataSet(inputs$x, numDiscrete = 5, silent = TRUE)
    place <- placing(inputs$x, kept$rowInAnalysis, kept$colInAnalysis)
    spreads <- sqrt(diag(fit$S))
    correlations <- stats::cov2cor(fit$S)
    distances <- apply(scale(fit$X, fit$mu, spreads), 1, function(z) {
      seen <- !is.na(z)
      if (any(seen)) sum(z[seen] * solve(correlations[seen, seen], z[seen])) / mean(seen) else NA
    })
    cutoff <- stats::qchisq(fit$quant, ncol(fit$X))
    list(
      steps = fit$nosteps, cell_outliers = place$cells(fit$W == 0 & !is.na(fit$X), FALSE),
      location = place$columns(fit$mu), raw_scatter = place$square(fit$raw.S), scatter = place$square(fit$S),
      predicted = place$cells(fit$preds), predicted_scales = place$cells(fit$csds), residuals = place$cells(fit$Zres),
      squared_distances = place$rows(distances), cutoff = cutoff, outliers = place$rows(distances > cutoff)
    )
  }
)
