"""Fits one imputation class, in the columns that can carry a fit there."""

from dataclasses import dataclass, field

import numpy as np

import native
from harness._support.wording import counted
from harness.editing.recipe import Recipe
from harness.editing.rules import describe
from harness.editing.survey import Survey
from native.methods.relations import find_relations, redundant_columns, typical_deviations
from native.numerics.arrays import Booleans, Floats, Integers

_LEAST_VALUES = 5


@dataclass(frozen=True)
class SetAside:
    """A column that would make the fit collapse, and that no edit rule vouches for."""

    reason: str
    departures: Floats  # per row of the class, from the column's usual value or relation; NaN if missing
    usual_rows: int = 0
    counted_rows: int = 0
    is_zero: bool = False  # whether the usual value is 0


@dataclass
class ClassFit:
    rows: Integers  # positions in the survey of the rows offered to the fit
    columns: list[int]
    set_aside: dict[int, SetAside] = field(default_factory=dict)
    determined: list[int] = field(default_factory=list)  # by the edit rules, which check them
    standardised: Floats = field(default_factory=lambda: np.empty((0, 0)))  # what the detector saw
    detection: native.Scores | None = None
    failure: str = ""


def fit_class(survey: Survey, rows: Integers, raw: Floats, transformed: Floats, recipe: Recipe) -> ClassFit:
    """`raw` and `transformed` (rows, p) have NaN in the same cells."""
    fit = ClassFit(rows, list(range(raw.shape[1])))
    method = recipe.detector
    if len(rows) < method.least_rows:
        fit.failure = _too_few(len(rows), fit, recipe)
        return fit
    _choose_columns(fit, survey, raw, recipe)
    if not fit.columns:
        fit.failure = "no column varies enough to fit"
        return fit
    usable = _usable(raw[:, fit.columns], recipe)
    if usable.sum() < method.rows_needed(len(fit.columns)):
        fit.failure = _too_few(int(usable.sum()), fit, recipe)
        return fit

    fit.rows, values = rows[usable], transformed[usable][:, fit.columns]
    fit.standardised = values if recipe.unscaled else values / _scales(values)
    named = native.labelled(fit.standardised, [survey.names[column] for column in fit.columns])
    try:
        detection = recipe.fit(named, None if survey.weights is None else survey.weights[fit.rows])
    except native.TooMuchWorkError:
        fit.failure = f"failed fit: {counted(len(fit.columns), 'column')} are too many for {method.title}"
    except native.InputError as error:
        fit.failure = f"failed fit: {error.cause.removesuffix('.')}"  # its remedy speaks of Python arguments
    else:
        fit.failure = _fault(detection, method.title)
        fit.detection = None if fit.failure else detection
    return fit


def _choose_columns(fit: ClassFit, survey: Survey, raw: Floats, recipe: Recipe) -> None:
    _set_aside_tied(fit, raw, np.ones(len(raw), dtype=np.bool_))
    spreads = typical_deviations(raw)
    intact = [rule for rule in survey.rules if set(rule.columns.tolist()) <= set(fit.columns)]
    fit.determined = list(redundant_columns(intact, spreads))
    fit.columns = [column for column in fit.columns if column not in fit.determined]

    # What is left can still lie on a plane: a total and its main parts do, once the rare parts are gone.
    left = np.where(np.isin(np.arange(raw.shape[1]), fit.columns), raw, np.nan)
    for column, relation in redundant_columns(find_relations(left, identities=False), spreads).items():
        gaps = relation.gaps(raw)
        obeying = int((gaps == 0).sum())
        # A method that takes gaps has further rows to go by.
        if not recipe.detector.takes_gaps or 2 * obeying > np.isfinite(raw[:, column]).sum():
            fit.columns.remove(column)
            fit.set_aside[column] = SetAside(
                f"{describe(relation, survey.names)} in most rows",
                gaps,
                obeying,
                int(np.isfinite(gaps).sum()),
            )
    usable = _usable(raw[:, fit.columns], recipe)
    if _LEAST_VALUES <= usable.sum() < len(raw):
        _set_aside_tied(fit, raw, usable)


def _set_aside_tied(fit: ClassFit, raw: Floats, among: Booleans) -> None:
    for column in list(fit.columns):
        values = raw[among, column]
        values = np.sort(values[~np.isnan(values)])
        if len(values) < _LEAST_VALUES:
            fit.set_aside[column] = SetAside("too few values", raw[:, column])
        elif 2 * (ties := int((values == (usual := values[len(values) // 2])).sum())) > len(values):
            reason = "mostly zero" if usual == 0 else "mostly one value"
            reason += "" if among.all() else " in the complete rows"
            fit.set_aside[column] = SetAside(reason, raw[:, column] - usual, ties, len(values), usual == 0)
        else:
            continue
        fit.columns.remove(column)


def _usable(values: Floats, recipe: Recipe) -> Booleans:
    present = ~np.isnan(values)
    return np.asarray(present.any(axis=1) if recipe.detector.takes_gaps else present.all(axis=1))


def _scales(values: Floats) -> Floats:
    deviations = typical_deviations(values)
    return np.where(deviations > 0, deviations, 1.0)


def _too_few(usable: int, fit: ClassFit, recipe: Recipe) -> str:
    method, items = recipe.detector, len(fit.columns)
    return (
        f"too few rows: {usable} usable, and {method.title} needs {method.rows_needed(items)} for "
        f"{counted(items, 'column')}"
    )


def _fault(detection: native.Scores, title: str) -> str:
    """Why a fit that came back is no result, if it is none."""
    flagged, n = int(detection.outliers.sum()), len(detection.outliers)
    if getattr(detection, "hyperplane", None) is not None:
        return f"failed fit: {title} found over half of the rows on one plane, where it has no distances"
    if 2 * flagged > n:
        return f"failed fit: {title} called {flagged:,} of {n:,} rows outliers"
    if not isinstance(detection, native.Detection):
        return ""
    spreads = np.sqrt(detection.scatter.diagonal())
    too_few_signals = isinstance(detection, native.NnveResult) and detection.classification.sum() <= len(
        spreads
    )
    collapsed = (
        not spreads.all() or np.linalg.eigvalsh(detection.scatter / spreads / spreads[:, None])[0] < 1e-13
    )
    if too_few_signals or collapsed or not np.isfinite(detection.squared_distances).all():
        return f"failed fit: {title}'s scatter matrix collapsed"
    return ""
