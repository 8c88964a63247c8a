"""A port of edit.R. It has one planted bug, which docs/tutorial-porting.md finds.

Usage: python edit.py firms.csv totals.csv
"""

import sys

import numpy as np
import pandas as pd

from native.rstream import RStream

FENCE = 3


def read_firms(file):
    firms = pd.read_csv(file)
    firms["stratum"] = firms["industry"] + " " + firms["size"]
    return firms.dropna(subset="turnover")


def log_turnover(turnover):
    return np.log1p(turnover)


def outside_fences(x):
    low, high = np.quantile(x, [0.25, 0.75])
    reach = FENCE * (high - low)
    return (x < low - reach) | (x > high + reach)


def flag_by_stratum(firms):
    logs = log_turnover(firms["turnover"])
    return firms.assign(flagged=logs.groupby(firms["stratum"]).transform(outside_fences))


def winsorise(x, level=0.95):
    return np.minimum(x, np.quantile(x, level))


def totals(firms):
    rows = []
    for stratum, part in firms.groupby("stratum"):
        kept = part[~part["flagged"]]
        weight = kept["weight"] * part["weight"].sum() / kept["weight"].sum()
        rows.append((stratum, len(kept), (weight * winsorise(kept["turnover"])).sum()))
    return pd.DataFrame(rows, columns=["stratum", "firms", "total"])


def spot_check(firms, stream, n=5):
    return stream.sample(firms.loc[~firms["flagged"], "firm"].to_numpy(), n)


def main(input, output, stream):
    firms = flag_by_stratum(read_firms(input))
    print(
        firms["flagged"].sum(), "of", len(firms), "firms are flagged. Telephone", *spot_check(firms, stream)
    )
    result = totals(firms)
    result.to_csv(output, index=False)
    return result


if __name__ == "__main__":
    main(*sys.argv[1:], stream=RStream(1))
