"""Boils draws down to sums that add across blocks, and a cell's sums to its record."""

from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import combinations
from typing import Any

import numpy as np

from harness._support.results import Record
from harness.simulation.design import Block, Cell, Design
from harness.simulation.draws import MEASURES, run_draw
from native.numerics.arrays import Floats

RANKED = ("total_rate", "h", "f", "roc_area", "matched_power")
SPREAD = 0.95  # the central share of single draws that counts as their spread
DECIMALS = 6

_warm: set[tuple[Any, ...]] = set()


def tally_block(design: Design, block: Block) -> tuple[str, Record]:
    """The task that a worker runs. Returns the block's name and its sums, as plain data."""
    cell = block.cell
    if (regime := (cell.n, cell.p, *design.levels)) not in _warm:
        run_draw(design, cell, 0)  # loading compiled code is no part of a method's time
        _warm.add(regime)
    scores = np.empty((len(design.levels), len(block.replicates), len(MEASURES)))
    methods: Record = {
        name: {"seconds": 0.0, "false_alarms": Counter(), "missed": Counter(), "failures": Counter()}
        for name in design.levels
    }
    examples: dict[str, str] = {}
    for draw, replicate in enumerate(block.replicates):
        for place, (name, trial) in enumerate(run_draw(design, cell, replicate)[1].items()):
            scores[place, draw] = trial.scores
            methods[name]["seconds"] += trial.seconds
            if trial.counts is None:
                methods[name]["failures"][type(trial.failure).__name__] += 1
                examples.setdefault(name, str(trial.failure))
            else:
                methods[name]["false_alarms"][str(trial.counts.false_alarms)] += 1
                methods[name]["missed"][str(trial.counts.missed)] += 1
    of = dict(zip(design.levels, scores, strict=True))
    sums = {name: _sums(of[name], MEASURES) for name in of}
    # Methods see the same draws, so the error of their difference comes from the draw-by-draw differences.
    sums |= {f"{a}-{b}": _sums(of[a] - of[b], RANKED) for a, b in combinations(of, 2)}
    return block.name, {
        "draws": len(block.replicates),
        "sums": sums,
        "methods": methods,
        "examples": examples,
    }


def _sums(scores: Floats, wanted: Iterable[str]) -> Record:
    columns = dict(zip(MEASURES, scores.T, strict=True))
    defined = {measure: columns[measure][~np.isnan(columns[measure])] for measure in wanted}
    return {
        measure: {"count": len(values), "sum": float(values.sum()), "squares": float((values**2).sum())}
        for measure, values in defined.items()
    }


def cell_record(design: Design, cell: Cell, tallies: Iterable[Record]) -> Record:
    """`tallies` come in the order of their draws, so that the sums do not depend on who finished first."""
    total: Record = {}
    for tally in tallies:
        _add(total, tally)
    estimates = {
        name: {measure: mean_and_error(**sums) for measure, sums in measures.items()}
        for name, measures in total["sums"].items()
    }
    methods = {
        name: estimates.pop(name)
        | {
            "spread": {
                "false_positives": _spread(counted["false_alarms"], cell.n - cell.outliers),
                "leakage": _spread(counted["missed"], cell.outliers),
            },
            "failed": sum(counted["failures"].values()),
            "failures": counted["failures"],
            "failure_example": total["examples"].get(name),
            "seconds": float(f"{counted['seconds'] / design.replicates:.3g}"),
        }
        for name, counted in total["methods"].items()
    }
    return cell.record() | {"methods": methods, "differences": estimates}


def _add(total: Record, part: Record) -> None:
    for key, value in part.items():
        if isinstance(value, dict):
            _add(total.setdefault(key, {}), value)
        elif isinstance(value, str):
            total.setdefault(key, value)
        else:
            total[key] = total.get(key, 0) + value


def mean_and_error(count: int, sum: float, squares: float) -> list[float | None]:
    """The mean and its Monte Carlo standard error; None for whichever too few draws leave undefined."""
    if count < 2:
        return [round(sum, DECIMALS) if count else None, None]
    variance = max(0.0, squares - sum * sum / count) / (count - 1)
    return [round(sum / count, DECIMALS), round((variance / count) ** 0.5, DECIMALS)]


def _spread(frequencies: Mapping[str, int], rows: int) -> list[float] | None:
    """The ends of the central range of a share of `rows`, from how many draws had each count."""
    if not (frequencies and rows):
        return None
    ends = np.quantile(
        [int(count) / rows for count in frequencies],
        [(1 - SPREAD) / 2, (1 + SPREAD) / 2],
        weights=list(frequencies.values()),
        method="inverted_cdf",
    )
    return [round(float(end), DECIMALS) for end in ends]
