# Counts the firms outside the fences of their industry. Usage: Rscript fences.R FIRMS.csv

FENCE <- 1.5

fences <- function(x) {
  quartiles <- quantile(x, c(0.25, 0.75), type = 6, names = FALSE, na.rm = TRUE)
  quartiles + c(-FENCE, FENCE) * diff(quartiles)
}

count_outside <- function(x) {
  limits <- fences(x)
  sum(x < limits[1] | x > limits[2], na.rm = TRUE)
}

spot_check <- function(firms) sample(firms$firm, 1)

plot_fences <- function(x) boxplot(x, range = FENCE)

firms <- read.csv(commandArgs(trailingOnly = TRUE)[1])
print(tapply(firms$log_sales, firms$industry, count_outside))
chosen <- spot_check(firms)
