"""The best threshold for given scores, how firmly the sample fixes it, and the curves round it."""

from dataclasses import asdict, dataclass

import numpy as np

import native
from harness._support.results import Record
from native.methods.measures import Positive
from native.methods.thresholds import Criterion
from native.numerics.arrays import Booleans, Floats, Integers

GROUPS = 100
_RESAMPLES = 200
_GRID = 400
_FOLDS = 10
_PARTITIONS = 5


@dataclass(frozen=True)
class Goal:
    by: Criterion = "H"
    positive: Positive = "outliers"
    false_alarm_bound: float = 0.05

    def best(self, curve: native.Roc) -> native.Threshold:
        return curve.best(self.by, false_alarm_bound=self.false_alarm_bound, positive=self.positive)

    def measures(self, counts: native.Confusion) -> Record:
        found = {"h": counts.h, "f": counts.f(self.positive), "power": counts.detection_power}
        value = found[{"H": "h", "F": "f", "false_alarm": "power"}[self.by]]
        return found | {"false_alarm_rate": counts.false_alarm_rate, "value": value}


@dataclass(frozen=True, eq=False)
class Scored:
    scores: Floats
    truth: Booleans
    groups: Integers  # independent of each other, and below GROUPS; errors come from resampling them
    usual_flags: Booleans | None = None  # at the detector's default setting


def tune(scored: Scored, goal: Goal, rng: np.random.Generator) -> Record:
    curve = native.roc(scored.scores, scored.truth)
    best = goal.best(curve)
    grid = _thinned(curve, best.threshold)
    record = {
        "goal": asdict(goal),
        "threshold": best.threshold,
        "best": goal.measures(best.counts),
        "errors": _standard_errors(scored, goal, grid, best.threshold, rng),
        "area": curve.area,
        "rows": len(scored.truth),
        "outliers": int(scored.truth.sum()),
        "curve": {
            name: np.round(values, 5)
            for name, values in {"threshold": grid.thresholds, **goal.measures(grid.counts)}.items()
        },
    }
    if scored.usual_flags is not None:
        record["usual"] = goal.measures(native.confusion(scored.usual_flags, scored.truth))
    return record


def cross_validate(scored: Scored, goal: Goal, rng: np.random.Generator) -> Record | None:
    """Flags from thresholds chosen without the flagged row's truth. None if a class has a single row."""
    scores, truth = scored.scores, scored.truth
    folds = min(_FOLDS, int(truth.sum()), int((~truth).sum()))
    if folds < 2:
        return None
    flags = np.empty((_PARTITIONS, len(truth)), dtype=np.bool_)
    for held_out_flags in flags:
        # Dealing each class round in turn gives every fold its share of the outliers.
        fold = np.empty(len(truth), dtype=np.int64)
        fold[np.lexsort((rng.random(len(truth)), truth))] = np.arange(len(truth)) % folds
        for held in (fold == number for number in range(folds)):
            held_out_flags[held] = scores[held] > goal.best(native.roc(scores[~held], truth[~held])).threshold
    counts = native.confusion(flags.ravel(), np.tile(truth, _PARTITIONS))
    return goal.measures(counts) | {"folds": folds, "partitions": _PARTITIONS}


def _thinned(curve: native.Roc, chosen: float) -> native.Roc:
    """Points evenly spread along the ROC curve, and the chosen one."""
    length = curve.counts.detection_power + curve.counts.false_alarm_rate
    places = np.searchsorted(length, np.linspace(0, length[-1], _GRID))
    places = np.union1d(places, np.flatnonzero(curve.thresholds == chosen))
    return native.Roc(curve.thresholds[places], curve.counts[places], curve.area)


def _standard_errors(
    scored: Scored, goal: Goal, grid: native.Roc, chosen: float, rng: np.random.Generator
) -> Record:
    """By the bootstrap over groups: of the threshold chosen afresh, and of the measures at the chosen one."""
    size = len(grid.thresholds)
    first_flagging = np.searchsorted(-grid.thresholds, -scored.scores, side="right")
    cells = (scored.truth * GROUPS + scored.groups) * size + first_flagging
    flagged = np.bincount(cells, minlength=2 * GROUPS * size).reshape(2, GROUPS, size).cumsum(axis=2)
    present = np.unique(scored.groups)
    place = int(np.argmax(grid.thresholds == chosen))
    resampled = []
    for _ in range(_RESAMPLES if len(present) > 1 else 0):
        false_alarms, detected = flagged[:, rng.choice(present, len(present))].sum(axis=1)
        if detected[-1] and false_alarms[-1]:
            counts = native.Confusion(
                detected, false_alarms, detected[-1] - detected, false_alarms[-1] - false_alarms
            )
            threshold = goal.best(native.Roc(grid.thresholds, counts, np.nan)).threshold
            resampled.append(goal.measures(counts[place]) | {"threshold": threshold})
    names = ("threshold", "value", "h", "f", "power", "false_alarm_rate")
    with np.errstate(invalid="ignore"):  # a threshold can be infinite, and then has no standard error
        return {name: np.std([found[name] for found in resampled]) if resampled else None for name in names}
