"""One recipe applied to every class of a survey."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

import native
from harness.editing.classes import ClassFit, fit_class
from harness.editing.recipe import Recipe
from harness.editing.survey import Survey
from native.methods.transforms import transform
from native.numerics.arrays import Booleans, Floats

_LEAST_DEPARTURES = 10
_DEPARTURE_LEVEL = 0.999


@dataclass(frozen=True, kw_only=True, eq=False)
class Screening:
    recipe: Recipe
    transformed: Floats  # (n, p), NaN where missing or outside the transform's domain
    outside: Booleans  # (n, p), values that the transform does not take
    fits: list[ClassFit]  # one per class
    distances: Floats  # (n,), squared; NaN where the row was not scored
    cutoffs: Floats  # (n,)
    extreme: Booleans  # (n, p), remote values in columns that were set aside
    unexamined: Booleans  # (n, p), unusual values in such columns that nothing could be compared with
    flagged: Booleans  # (n,), by distance, by a broken rule or by an extreme value

    @property
    def scored(self) -> Booleans:
        return ~np.isnan(self.distances)

    @property
    def judged(self) -> Booleans:
        return self.scored | self.flagged


def screen(survey: Survey, recipe: Recipe, after_class: Callable[[], None] = lambda: None) -> Screening:
    raw = np.where(survey.values == 0, np.nan, survey.values) if recipe.zeros_missing else survey.values
    transformed = transform(raw, recipe.transform)
    outside = np.isnan(transformed) & ~np.isnan(raw)
    # Scoring the rest of such a row would pass over the very value that is suspect.
    inside = np.asarray(~outside.any(axis=1))
    distances, cutoffs = np.full((2, len(survey)), np.nan)
    flagged = np.asarray((np.abs(survey.rule_gaps) > 0).any(axis=1))
    departures = np.zeros(raw.shape)
    fits = []
    for members in survey.members:
        rows = members[inside[members]]
        fits.append(fit := fit_class(survey, rows, raw[rows], transformed[rows], recipe))
        for column, aside in fit.set_aside.items():
            departures[rows, column] = np.abs(np.nan_to_num(aside.departures))
        if fit.detection is not None:
            distances[fit.rows], cutoffs[fit.rows] = fit.detection.squared_distances, fit.detection.cutoff
            flagged[fit.rows] |= fit.detection.outliers
        after_class()
    extreme, unexamined = _examine_alone(departures)
    return Screening(
        recipe=recipe,
        transformed=transformed,
        outside=outside,
        fits=fits,
        distances=distances,
        cutoffs=cutoffs,
        extreme=extreme,
        unexamined=unexamined,
        flagged=flagged | extreme.any(axis=1),
    )


def _examine_alone(departures: Floats) -> tuple[Booleans, Booleans]:
    """Keeps a gross error from hiding in a column that was set aside.

    The sizes of a column's departures from its usual value are compared with each other, over all
    classes and on a log scale, by median and MAD.
    """
    extreme, unexamined = np.zeros((2, *departures.shape), dtype=np.bool_)
    for column in np.flatnonzero(departures.any(axis=0)):
        rows = np.flatnonzero(departures[:, column])
        logs = np.log(departures[rows, column])
        scale = native.mad(logs) if len(rows) >= _LEAST_DEPARTURES else 0.0
        if scale > 0:
            extreme[rows, column] = logs > np.median(logs) + scale * stdtrit(len(rows) - 1, _DEPARTURE_LEVEL)
        else:
            unexamined[rows, column] = True
    return extreme, unexamined
