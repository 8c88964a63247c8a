# Writes firms.csv, a synthetic stratified sample of 600 firms. No real firm is in it.
set.seed(2026)
industry <- rep(c("food", "metal", "textile"), c(240, 200, 160))
size <- sample(c("small", "large"), 600, replace = TRUE, prob = c(3, 1))
turnover <- round(rlnorm(600, ifelse(size == "small", 6, 8.5), 0.6), 1)
in_units <- sample(600, 7)  # reported in euros, not in thousands
turnover[in_units] <- turnover[in_units] * 1000
turnover[sample(600, 12)] <- NA
weight <- ifelse(size == "small", 12, 2.5)
write.csv(data.frame(firm = sprintf("F%04d", 1:600), industry, size, turnover, weight), "firms.csv", row.names = FALSE, quote = FALSE, na = "")
