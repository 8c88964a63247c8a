# An office's own script: weighted totals by industry, with each industry's largest sales winsorised.
winsorised_totals <- function(data) {
  cap <- function(sales) pmin(sales, quantile(sales, 0.95, type = 6))
  sales <- ave(exp(data$log_sales), data$industry, FUN = cap)
  totals <- aggregate(list(total = data$weight * sales), list(industry = data$industry), sum)
  list(totals = totals, firms = nrow(data))
}

firms <- read.csv("synthetic_firms.csv")
write.csv(winsorised_totals(firms)$totals, "totals.csv")
