"""Causes in where the line is drawn."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy.special import chdtr

from harness._support.wording import counted
from harness.catalogue.pair import Evidence
from harness.validation.diagnosis.matching import MATCH, matches, sides
from harness.validation.diagnosis.results import Finding
from native.numerics.arrays import Floats

# Hyndman and Fan's types, the usual ones first.
_QUANTILES: dict[str, Any] = {
    "type 7 (the default of R and numpy)": "linear",
    "type 6": "weibull",
    "type 2": "averaged_inverted_cdf",
    "type 1": "inverted_cdf",
    "type 5": "hazen",
    "type 8": "median_unbiased",
    "type 9": "normal_unbiased",
    "type 4": "interpolated_inverted_cdf",
    "type 3": "closest_observation",
    "numpy's lower": "lower",
    "numpy's higher": "higher",
}
_LEVELS = np.array([0.5, 0.75, 0.8, 0.9, 0.95, 0.975, 0.99, 0.995, 0.999])
_FENCES = (1.5, 3.0, 2.0)


def quantile_definition(evidence: Evidence, parted: Sequence[str]) -> Iterator[Finding]:
    x = evidence.data.x[np.isfinite(evidence.data.x).all(axis=1)]
    ours, theirs = evidence.ours.answer, evidence.theirs.answer
    trials: list[tuple[str, dict[str, Floats]]] = []
    if "location" in parted:
        trials.append(("location", _quantiles(x, 0.5)))
    if "cutoff" in parted and "squared_distances" in theirs:
        found = theirs["squared_distances"][np.isfinite(theirs["squared_distances"])]
        trials += [("cutoff", _quantiles(found[:, None], level)) for level in _LEVELS]
    if parted[0] == "outliers":
        trials += [("outliers", _boxplot_flags(evidence.data.x, x, k)) for k in _FENCES]
    for name, candidates in trials:
        python, r = (
            [kind for kind, value in candidates.items() if matches(value, side[name])]
            for side in (ours, theirs)
        )
        if python and r:
            what = (
                "flags follow boxplot fences on quartiles" if name == "outliers" else f"{name} is a quantile"
            )
            yield Finding("quantile definition", f"Python's {what} of {python[0]}; R's of {r[0]}.")
            return


def other_level(evidence: Evidence, parted: Sequence[str]) -> Iterator[Finding]:
    if "cutoff" in parted and all(values.shape == (1,) for values in sides(evidence, "cutoff")):
        p = evidence.data.x.shape[1]
        python, r = (_as_chi_square(float(cutoff[0]), p) for cutoff in sides(evidence, "cutoff"))
        if python and r:
            yield Finding("other cutoff", f"Python cuts at {python}; R at {r}.")


def ties(evidence: Evidence, parted: Sequence[str]) -> Iterator[Finding]:
    if parted[0] != "outliers" or not evidence.has_flags:
        return
    ours, theirs = sides(evidence, "outliers")
    changed = (ours == 1) != (theirs == 1)
    answer, x = {**evidence.ours.answer, **evidence.theirs.answer}, evidence.data.x
    scores = answer.get("squared_distances", x[:, 0] if x.shape[1] == 1 else None)
    if scores is None or scores.shape != changed.shape or not changed.any():
        return
    value, rows = scores[changed][0], counted(int(changed.sum()), "row")
    on_cutoff = "cutoff" in answer and matches(np.array([value]), answer["cutoff"])
    alike = np.isclose(scores, value, rtol=MATCH, atol=0)
    if alike[changed].all() and (on_cutoff or alike.sum() > 1):
        where = "lie exactly on the cutoff" if on_cutoff else "share one score"
        yield Finding(
            "ties", f"The {rows} that change side {where}. Compare > with ≥, and how ties are ranked."
        )


def _quantiles(x: Floats, level: float) -> dict[str, Floats]:
    return {
        kind: np.quantile(x, level, axis=0, method=method) for kind, method in _QUANTILES.items() if len(x)
    }


def _boxplot_flags(x: Floats, complete: Floats, k: float) -> dict[str, Floats]:
    if not len(complete):
        return {}
    lower, upper = _quantiles(complete, 0.25), _quantiles(complete, 0.75)
    ordered, half = np.sort(complete, axis=0), (len(complete) + 1) // 2
    boxes = [(kind, (lower[kind], upper[kind])) for kind in lower]
    hinges = np.median(ordered[:half], axis=0), np.median(ordered[-half:], axis=0)
    boxes.insert(1, ("Tukey's hinges (boxplot.stats, fivenum)", hinges))
    return {
        kind: np.where(((x < low - k * (high - low)) | (x > high + k * (high - low))).any(axis=1), 1.0, 0.0)
        for kind, (low, high) in boxes
    }


def _as_chi_square(cutoff: float, p: int) -> str:
    for degrees in (p, p - 1, p + 1):
        for level in _LEVELS[np.isclose(_LEVELS, chdtr(degrees, cutoff), rtol=0, atol=1e-9)]:
            return f"the {level:g} quantile of χ²({degrees})"
    return ""
