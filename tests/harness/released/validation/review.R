review <- function(x) {
  distance <- mahalanobis(x, colMeans(x), cov(x))
  list(location = colMeans(x), squared_distances = distance, cutoff = 9, outliers = distance > 9, total = sum(x))
}
