"""The order in which to review records, and where to stop."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

import native
from harness._support.wording import counted
from harness.editing.review.suspects import Suspects
from harness.editing.survey import Survey
from harness.tables.cells import Texts, sparse_texts
from native.numerics.arrays import Booleans, Floats, Integers

TOLERATED = 0.01  # the share of a total that may remain in error


@dataclass(frozen=True, kw_only=True, eq=False)
class Ranking:
    """Arrays have an entry for each listed record, by rank."""

    survey: Survey
    rows: Integers
    is_flagged: Booleans
    suspects: list[str]  # "" where no cell can be told
    expected: Floats
    slips: list[str]
    impacts: Floats
    left: Floats  # (k + 1, p), each total's suspected error as a share, after reviewing 0 to k records
    needed: int  # records to review, for that to stay within TOLERATED

    @property
    def advice(self) -> list[str]:
        if not len(self.rows):
            return []
        within = f"the suspected error in every total is within {TOLERATED:.0%}"
        stop = (
            f"Review up to rank {self.needed:,}: from there on," if self.needed else "Even without a review,"
        )
        others = int((~self.is_flagged).sum())
        added = f"Ranked too, since they could move a total: {counted(others, 'unflagged record')}."
        return [*[added] * bool(others), f"{stop} {within}."]

    @property
    def columns(self) -> dict[str, Floats | Texts | pd.arrays.IntegerArray]:
        """For the table. They are empty in a row that is not listed."""
        n = len(self.survey)
        expected, impacts = np.full((2, n), np.nan)
        ranks = np.zeros(n, dtype=np.int64)
        expected[self.rows], impacts[self.rows] = self.expected, self.impacts
        ranks[self.rows] = np.arange(len(self.rows)) + 1
        return {
            "suspect": sparse_texts(n, self.rows, self.suspects),
            "expected": expected,
            "slip": sparse_texts(n, self.rows, self.slips),
            "impact": impacts,
            "rank": pd.arrays.IntegerArray(ranks, ranks == 0),
        }


def rank(survey: Survey, suspects: Suspects) -> Ranking:
    rows, p = suspects.rows, len(survey.names)
    order, impacts, left, needed = np.arange(0), np.empty(0), np.empty((0, p)), 0
    if len(rows):
        found = native.influence(
            suspects.errors,
            np.zeros(suspects.errors.shape),
            weights=None if survey.weights is None else survey.weights[rows],
            totals=suspects.totals,
            threshold=TOLERATED,
        )
        order, needed = np.argsort(found.ranks), int(found.outliers.sum())
        impacts, left = found.scores[order], found.remaining[order]
    columns, names = suspects.columns[order], [*survey.names, ""]
    return Ranking(
        survey=survey,
        rows=rows[order],
        is_flagged=suspects.is_flagged[order],
        suspects=[names[column] for column in columns.tolist()],
        expected=np.where(columns < 0, np.nan, suspects.expected[order, columns]),
        slips=[suspects.slips[place] for place in order.tolist()],
        impacts=impacts,
        left=np.vstack([left, np.zeros(p)]),
        needed=needed,
    )
