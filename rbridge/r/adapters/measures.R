ml_measures <- function(flags, truth) {
  flags <- factor(flags, 0:1)
  truth <- factor(truth, 0:1)
  each_class <- function(measure) c(measure(truth, flags, positive = "1"), measure(truth, flags, positive = "0"))
  list(
    counts = as.vector(MLmetrics::ConfusionMatrix(flags, truth)), total_rate = MLmetrics::Accuracy(flags, truth),
    precision = each_class(MLmetrics::Precision), recall = each_class(MLmetrics::Recall),
    f = each_class(MLmetrics::F1_Score)
  )
}

mlmetrics <- list(
  packages = "MLmetrics",
  bind = function(inputs) list(ml_measures = ml_measures),
  call = quote(ml_measures(x, truth)),
  answer = function(fit, inputs) {
    c(fit, list(detection_power = fit$recall[1], leakage = 1 - fit$recall[1], false_alarm_rate = 1 - fit$recall[2]))
  }
)

# H has no R package. It is computed here from pROC's sensitivities and specificities, as are the optima.
roc_and_optima <- function(x, truth) {
  curve <- pROC::roc(truth, x, levels = c(0, 1), direction = "<", quiet = TRUE)
  power <- rev(curve$sensitivities)
  specificity <- rev(curve$specificities)
  thresholds <- rev(curve$thresholds)
  h <- ifelse(power + specificity == 0, 0, 2 * power * specificity / (power + specificity))
  detected <- round(power * sum(truth))
  false_alarms <- round((1 - specificity) * sum(1 - truth))
  f <- 2 * detected / (detected + false_alarms + sum(truth))
  bounded <- ifelse(false_alarms / sum(1 - truth) <= 0.05, power, -1)
  list(
    thresholds = thresholds, detection_power = power, false_alarm_rate = 1 - specificity, area = as.double(curve$auc),
    h = h, best_values = c(max(h), max(f), max(bounded)),
    best_thresholds = thresholds[c(which.max(h), which.max(f), which.max(bounded))],
    h_bounds = c(max(h) / (2 - max(h)), 1 - max(h) / (2 - max(h)))
  )
}

proc <- list(
  packages = "pROC",
  bind = function(inputs) list(roc_and_optima = roc_and_optima),
  call = quote(roc_and_optima(x, truth)),
  answer = function(fit, inputs) fit
)
