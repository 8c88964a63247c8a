"""`capture`, from start to finish and with its check, beside plain Rscript: `make benchmarks`."""

import subprocess
import sys
import time

import numpy as np
import pandas as pd

from rbridge.locate import rscript

TARGET = 1.5
ROWS = 200_000
SCRIPT = """
ITEMS <- paste0("item", 1:8)
FENCE <- 3
read_firms <- function(path) read.csv(path)
log_items <- function(firms) {
  for (item in ITEMS) firms[[paste0("log_", item)]] <- log1p(firms[[item]])
  firms
}
fences <- function(x) {
  quartiles <- quantile(x, c(0.25, 0.75), type = 6, names = FALSE)
  quartiles + c(-FENCE, FENCE) * diff(quartiles)
}
flag_stratum <- function(x) {
  limits <- fences(x)
  x < limits[1] | x > limits[2]
}
flag <- function(firms) {
  for (item in ITEMS) {
    by_stratum <- lapply(split(firms[[paste0("log_", item)]], firms$stratum), flag_stratum)
    firms[[paste0("flag_", item)]] <- unsplit(by_stratum, firms$stratum)
  }
  firms
}
winsorise <- function(firms) {
  for (item in ITEMS) firms[[item]] <- pmin(firms[[item]], quantile(firms[[item]], 0.999))
  firms
}
total <- function(firms) aggregate(firms[ITEMS] * firms$weight, firms["stratum"], sum)
main <- function() {
  firms <- winsorise(flag(log_items(read_firms("firms.csv"))))
  write.csv(total(firms), "totals.csv")
  write.csv(firms[c("firm", ITEMS)], "edited.csv")
}
main()
"""


def write_synthetic_job(folder):
    rng = np.random.default_rng(1)
    columns = {"firm": [f"F{number}" for number in range(ROWS)], "stratum": rng.integers(1, 61, ROWS)}
    columns |= {f"item{j}": rng.lognormal(5, 1.5, ROWS).round(2) for j in range(1, 9)}
    pd.DataFrame(columns | {"weight": rng.uniform(1, 9, ROWS).round(3)}).to_csv(
        folder / "firms.csv", index=False
    )
    (folder / "edit.R").write_text(SCRIPT)


def test_capturing_costs_little_more_than_the_plain_run(benchmark, bare_r, tmp_path):
    write_synthetic_job(tmp_path)

    def seconds_of(*command):
        began = time.perf_counter()
        subprocess.run(command, cwd=tmp_path, capture_output=True, check=True)
        return time.perf_counter() - began

    plain = min(seconds_of(rscript(), "edit.R") for _ in range(2))
    benchmark.pedantic(seconds_of, (sys.executable, "-m", "harness", "capture", "edit.R"), rounds=2)
    benchmark.extra_info["cost"] = cost = benchmark.stats["min"] / plain
    print(f"Rscript {plain:.2f} s, cost {cost:.2f}")
    assert cost <= TARGET
