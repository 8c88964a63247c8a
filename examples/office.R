# An office's own script: it has its own names, and codes regular rows as 1 and outliers as 2.
review <- function(x) {
  fit <- robustbase::covMcd(x)
  list(centre = fit$center, distance = sqrt(fit$mah), status = 2 - fit$mcd.wt)
}
