# Writes a synthetic survey of 450 firms: returns.csv with four planted errors, and corrected.csv without.
set.seed(2026)
n <- 450
industry <- rep(c("food", "metal", "textile"), each = n / 3)
sales <- round(rlnorm(n, 8, 0.8))
part <- function(share, spread) round(sales * share * rlnorm(n, 0, spread))
firms <- data.frame(
  firm = sprintf("F%03d", 1:n), industry, weight = ifelse(sales > 6000, 2.5, 12.5), sales,
  wages = part(0.2, 0.2), purchases = part(0.5, 0.2), other = part(0.1, 0.3)
)
firms$costs <- firms$wages + firms$purchases + firms$other

gaps <- sample(setdiff(1:n, c(17, 120, 233, 348)), 40)
firms$wages[gaps[1:10]] <- NA
firms[gaps[11:40], c("wages", "purchases", "other", "costs")] <- NA
write.csv2(firms, "corrected.csv", row.names = FALSE, quote = FALSE, na = "-9")

firms$sales[17] <- firms$sales[17] * 1000
firms$wages[120] <- firms$wages[120] * 10
firms$purchases[233] <- -firms$purchases[233]
firms[348, c("other", "costs")] <- firms[348, c("costs", "other")]
write.csv2(firms, "returns.csv", row.names = FALSE, quote = FALSE, na = "-9")
