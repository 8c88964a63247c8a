scale_answer <- function(fit, inputs) {
  if (anyNA(inputs$x) && is.na(fit)) method_failed("it returns NA for a sample with missing values")
  list(scale = unname(fit))
}

mad <- list(packages = "stats", call = quote(mad(x)), answer = scale_answer)
qn <- list(packages = "robustbase", call = quote(Qn(x)), answer = scale_answer)
fqn <- list(packages = "robcor", call = quote(FastQn(x)), answer = scale_answer)

tukey <- list(
  packages = "grDevices",
  call = quote(boxplot.stats(x, coef = k)),
  answer = function(fit, inputs) list(
    quartiles = fit$stats[c(2, 4)], location = fit$stats[3], scale = fit$stats[4] - fit$stats[2],
    outliers = replace(inputs$x %in% fit$out, is.na(inputs$x), NA)
  )
)

# R has the parts of the other boxplot rules, but no function for them.
boxplot_rule <- function(x, scale, k, quartiles) {
  values <- x[!is.na(x)]
  box <- if (quartiles == "hinges") stats::fivenum(values)[2:4] else stats::quantile(values, 1:3 / 4, names = FALSE)
  spread <- unname(switch(
    scale, iqr = box[3] - box[1], mad = stats::mad(values), fqn = robcor::FastQn(values), qn = robustbase::Qn(values)
  ))
  fences <- c(box[1] - k * spread, box[3] + k * spread)
  list(
    quartiles = box[c(1, 3)], location = box[2], scale = spread, fences = fences,
    whiskers = pmin(pmax(fences, min(values)), max(values)), cutoff = k^2,
    squared_distances = (pmax(box[1] - x, x - box[3], 0) / spread)^2, outliers = x < fences[1] | x > fences[2]
  )
}

boxplot <- list(
  packages = c("robustbase", "robcor"),
  defaults = list(quartiles = "hinges"),
  bind = function(inputs) list(boxplot_rule = boxplot_rule),
  call = quote(boxplot_rule(x, scale = scale, k = k, quartiles = quartiles)),
  answer = function(fit, inputs) fit
)

# grubbs.test always takes the end that lies farther from the mean, unless told to take the opposite one.
grubbs_step <- function(values, side, two_sided) {
  low_is_farther <- max(values) - mean(values) < mean(values) - min(values)
  low <- if (side == "both") low_is_farther else side == "low"
  test <- outliers::grubbs.test(values, opposite = low != low_is_farther, two.sided = two_sided)
  if (length(values) < 3 || is.nan(test$statistic[["G"]])) stop("grubbs.test has no statistic for this sample")
  list(statistic = test$statistic[["G"]], p_value = test$p.value, suspect = if (low) min(values) else max(values))
}

grubbs <- list(
  packages = "outliers",
  defaults = list(alpha = 0.05, side = "both"),
  bind = function(inputs) list(grubbs_step = grubbs_step),
  call = quote(grubbs_step(x[!is.na(x)], side, two_sided = side == "both")),
  answer = function(fit, inputs) {
    n <- sum(!is.na(inputs$x))
    list(
      statistics = fit$statistic, p_values = fit$p_value,
      cutoff = outliers::qgrubbs(1 - inputs$alpha / (1 + (inputs$side == "both")), n)^2,
      outliers = replace(fit$p_value < inputs$alpha & inputs$x == fit$suspect, is.na(inputs$x), NA)
    )
  }
)

# The function as it is, for a user's own call. Its result says in words which end it tested.
grubbs_test <- list(
  packages = "outliers",
  answer = function(fit, inputs) {
    if (is.na(fit$p.value) || sum(!is.na(inputs$x)) < 3) method_failed("grubbs.test has no p-value for this sample")
    suspect <- range(inputs$x, na.rm = TRUE)[2 - startsWith(fit$alternative, "lowest")]
    flags <- fit$p.value < inputs$alpha & inputs$x == suspect
    list(statistics = fit$statistic[["G"]], outliers = replace(flags, is.na(inputs$x), NA))
  }
)

# The package has no repeated test. Its one-sided p-value is doubled and capped here, since its own
# two-sided one would turn the last, unremarkable suspect into an outlier.
grubbs_until_accepted <- function(x, side, alpha) {
  values <- x[!is.na(x)]
  steps <- list()
  rejected <- double()
  while (!length(steps) || (length(values) >= 3 && min(values) < max(values))) {
    step <- grubbs_step(values, side, two_sided = FALSE)
    step$p_value <- min(1, (1 + (side == "both")) * step$p_value)
    steps[[length(steps) + 1]] <- step
    if (step$p_value >= alpha) break
    rejected <- c(rejected, step$suspect)
    values <- values[-match(step$suspect, values)]
  }
  list(
    statistics = vapply(steps, `[[`, 0, "statistic"), p_values = vapply(steps, `[[`, 0, "p_value"),
    outliers = replace(x %in% rejected, is.na(x), NA)
  )
}

grubbs_repeated <- list(
  packages = "outliers",
  defaults = list(alpha = 0.05, side = "both"),
  bind = function(inputs) list(grubbs_until_accepted = grubbs_until_accepted),
  call = quote(grubbs_until_accepted(x, side, alpha)),
  answer = function(fit, inputs) fit
)
