# Edits a synthetic turnover survey, and estimates each stratum's total.
# Usage: Rscript edit.R firms.csv totals.csv
FENCE <- 3

read_firms <- function(file) {
  firms <- read.csv(file)
  firms$stratum <- paste(firms$industry, firms$size)
  firms[!is.na(firms$turnover), ]
}

log.turnover <- function(turnover) log1p(turnover)

outside_fences <- function(x) {
  quartiles <- quantile(x, c(0.25, 0.75), names = FALSE)
  reach <- FENCE * diff(quartiles)
  x < quartiles[1] - reach | x > quartiles[2] + reach
}

flag_by_stratum <- function(firms) {
  logs <- split(log.turnover(firms$turnover), firms$stratum)
  firms$flagged <- unsplit(lapply(logs, outside_fences), firms$stratum)
  firms
}

winsorise <- function(x, level = 0.95) {
  pmin(x, quantile(x, level, type = 6, names = FALSE))
}

# The firms that are kept take over the weight of those that are flagged.
totals <- function(firms) {
  rows <- lapply(split(firms, firms$stratum), function(part) {
    kept <- part[!part$flagged, ]
    weight <- kept$weight * sum(part$weight) / sum(kept$weight)
    data.frame(stratum = part$stratum[1], firms = nrow(kept), total = sum(weight * winsorise(kept$turnover)))
  })
  do.call(rbind, unname(rows))
}

# Firms that were not flagged, for a check by telephone.
spot_check <- function(firms, n = 5) sample(firms$firm[!firms$flagged], n)

say <- function(...) cat(..., "\n")

main <- function(input, output) {
  firms <- flag_by_stratum(read_firms(input))
  say(sum(firms$flagged), "of", nrow(firms), "firms are flagged. Telephone", spot_check(firms))
  result <- totals(firms)
  write.csv(result, output, row.names = FALSE)
  invisible(result)
}

set.seed(1)
files <- commandArgs(trailingOnly = TRUE)
main(files[1], files[2])
