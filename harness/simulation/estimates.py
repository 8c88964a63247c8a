"""Means over a study's saved cells, with their Monte Carlo uncertainty. Cells are independent."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from scipy.special import stdtrit

from harness._support.results import Record
from harness.simulation.design import PAPER_GRID
from harness.simulation.methods import METHODS

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Estimate:
    value: float
    variance: float  # NaN if it rests on a single draw
    instability: float  # Σ variance² / degrees of freedom, for Satterthwaite's approximation

    def margin(self, comparisons: int = 1) -> float:
        """Half the width of its confidence interval, widened by Bonferroni's rule."""
        if not self.variance > 0:
            return self.variance
        quantile = stdtrit(self.variance**2 / self.instability, 1 - (1 - CONFIDENCE) / 2 / comparisons)
        return float(quantile) * math.sqrt(self.variance)

    def sign(self, comparisons: int = 1) -> int:
        """1 or -1 if the interval lies to one side of zero, else 0."""
        return int(math.copysign(1, self.value)) if abs(self.value) > self.margin(comparisons) else 0

    def __sub__(self, other: "Estimate") -> "Estimate":
        return Estimate(
            self.value - other.value, self.variance + other.variance, self.instability + other.instability
        )

    def text(self, sign: str = "") -> str:
        """In percentage points."""
        margin = self.margin()
        shown = f"{100 * self.value:{sign}.2f}".replace("-", "−")
        return shown if math.isnan(margin) else f"{shown} ± {100 * margin:.2f}"


def average(estimates: Iterable[Estimate]) -> Estimate:
    parts = list(estimates)
    count = len(parts)
    return Estimate(
        sum(part.value for part in parts) / count,
        sum(part.variance for part in parts) / count**2,
        sum(part.instability for part in parts) / count**4,
    )


def title(method: str) -> str:
    return METHODS[method].title


class Study:
    def __init__(self, saved: Record) -> None:
        self.design: Record = saved["design"]
        self.cells: list[Record] = saved["cells"]
        self.methods = list(self.design["levels"])
        self.varied = [factor for factor in PAPER_GRID if len({c[factor] for c in self.cells} - {None}) > 1]

    def comparable(self, measure: str, cells: Sequence[Record] | None = None) -> list[Record]:
        """The cells in which the measure is defined for every method and every difference."""
        return [
            cell
            for cell in (self.cells if cells is None else cells)
            if all(
                found[measure][0] is not None
                for found in (*cell["methods"].values(), *cell["differences"].values())
                if measure in found
            )
        ]

    def at(self, cell: Record, measure: str, method: str, less: str | None = None) -> Estimate:
        """A method's mean in one cell, or its lead over the method `less` on the same draws."""
        if less is None:
            value, error = cell["methods"][method][measure]
        elif f"{method}-{less}" in cell["differences"]:
            value, error = cell["differences"][f"{method}-{less}"][measure]
        else:
            value, error = cell["differences"][f"{less}-{method}"][measure]
            value = 0 - value
        failed = sum(cell["methods"][name]["failed"] for name in (method, less) if name)
        variance = math.nan if error is None else error**2
        return Estimate(value, variance, variance**2 / max(1, self.design["replicates"] - failed - 1))

    def mean(self, cells: Sequence[Record], measure: str, method: str, less: str | None = None) -> Estimate:
        return average(self.at(cell, measure, method, less) for cell in cells)

    def twins(self, factor: str, start: object, end: object) -> list[tuple[Record, Record]]:
        """Pairs of comparable cells that differ only in having `start` and `end` for the factor."""

        def having(value: object) -> dict[tuple[object, ...], Record]:
            cells = self.comparable("total_rate", [cell for cell in self.cells if cell[factor] == value])
            return {tuple(cell[name] for name in PAPER_GRID if name != factor): cell for cell in cells}

        before, after = having(start), having(end)
        return [(before[key], after[key]) for key in before if key in after]

    def change(
        self, twins: Sequence[tuple[Record, Record]], measure: str, method: str, less: str | None = None
    ) -> Estimate:
        return average(
            self.at(b, measure, method, less) - self.at(a, measure, method, less) for a, b in twins
        )

    def ranking(self, measure: str) -> Record | None:
        """Best first. `lead` is over the next method, and is measured on the same draws."""
        if not (cells := self.comparable(measure)):
            return None
        means = {method: self.mean(cells, measure, method) for method in self.methods}
        order = sorted(means, key=lambda method: -means[method].value)
        leads = {a: self.mean(cells, measure, a, b) for a, b in pairwise(order)}
        places = [
            {
                "title": title(method),
                "mean": means[method],
                "lead": leads.get(method),
                "beyond_chance": method in leads and leads[method].sign() > 0,
            }
            for method in order
        ]
        words = [f"{p['title']} {'>' if p['beyond_chance'] else '≈'} " for p in places[:-1]]
        return {"cells": len(cells), "places": places, "order": "".join(words) + title(order[-1])}

    def failed(self, method: str) -> int:
        return sum(cell["methods"][method]["failed"] for cell in self.cells)
