medcouple <- list(
  packages = "robustbase",
  call = quote(mc(x, na.rm = TRUE, doScale = FALSE)),
  answer = function(fit, inputs) list(medcouple = fit)
)

adjusted_boxplot <- list(
  packages = "robustbase",
  call = quote(adjboxStats(x, coef = k, a = a, b = b, doScale = FALSE)),
  answer = function(fit, inputs) list(
    quartiles = fit$stats[2:4], scale = fit$stats[4] - fit$stats[2], fences = fit$fence, whiskers = fit$stats[c(1, 5)],
    outliers = replace(inputs$x %in% fit$out, is.na(inputs$x), NA)
  )
)

BOXB_METHODS <- c(kimber = "asymmetric", walker = "asymmetric2", adjusted = "adjbox", tukey = "resistant")

skewed_boxplot <- list(
  packages = "univOutl",
  defaults = list(rule = "kimber"),
  # boxB sets NA aside, but not NaN.
  bind = function(inputs) list(x = replace(inputs$x, is.na(inputs$x), NA)),
  call = function(inputs) bquote(boxB(x, k = k, method = .(BOXB_METHODS[[inputs$rule]]), weights = weights)),
  answer = function(fit, inputs) list(
    # Without weights, "adjbox" reports type 7 quartiles but builds its fences on hinges.
    quartiles = if (inputs$rule != "adjusted" || !is.null(inputs$weights)) fit$quartiles,
    scale = fit$quartiles[3] - fit$quartiles[1], fences = fit$fences,
    outliers = replace(seq_along(inputs$x) %in% fit$outliers, fit$excluded, NA)
  )
)

TRANSFO_TYPES <- c("box-cox" = "BC", "yeo-johnson" = "YJ")

robust_power <- list(
  packages = "cellWise",
  defaults = list(family = "yeo-johnson"),
  call = function(inputs) bquote(
    transfo(x, type = .(TRANSFO_TYPES[[inputs$family]]), quant = level, nbsteps = steps, checkPars = list(silent = TRUE))
  ),
  answer = function(fit, inputs) {
    # transfo leaves out the columns that it cannot use, and gives a missing cell the weight of an outlier.
    cells <- function(values) replace(array(NA_real_, dim(inputs$x)), col(inputs$x) %in% fit$colInAnalysis, values)
    flagged <- cells(fit$weights) == 0 & !is.na(inputs$x)
    list(
      columns = fit$colInAnalysis, centres = fit$locx, scales = fit$scalex, powers = fit$lambdahats,
      means = fit$muhat, deviations = fit$sigmahat, transformed = cells(fit$Y), cell_outliers = flagged,
      outliers = replace(rowSums(flagged) > 0, rowSums(!is.na(inputs$x)) == 0, NA)
    )
  }
)
