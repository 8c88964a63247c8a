"""Plain numpy checks of a port's answer, for the cases where R's answer cannot serve."""

import numpy as np

from harness.catalogue.pair import Evidence
from harness.catalogue.quantities import FLAGS, TOLERANCE, distances, moments
from native.numerics.arrays import Floats
from native.numerics.mahalanobis import SINGULAR_SHARE
from rbridge.outcome import Answer

_EPSILON = np.finfo(np.float64).eps


def mahalanobis(x: Floats, location: Floats, scatter: Floats) -> Floats:
    spreads = np.sqrt(np.diag(scatter))
    standard = (x - location) / spreads
    solved = np.linalg.solve(scatter / np.outer(spreads, spreads), np.nan_to_num(standard).T)
    found: Floats = (standard * solved.T).sum(axis=1)
    return found


def follows_from(evidence: Evidence, location: Floats, scatter: Floats) -> bool:
    """Whether our answer holds these estimates, and the distances and flags that they give."""
    ours, x = evidence.ours.answer, evidence.data.x
    found = mahalanobis(x, location, scatter)
    flags = np.where(np.isnan(found), np.nan, found > ours["cutoff"])
    expected = {"location": location, "scatter": scatter, "squared_distances": found, "outliers": flags}
    stored = storage_error(ours)
    near = all(q.errors(ours, expected, x).max() <= q.tolerance + stored for q in (*moments(), distances()))
    return near and bool(np.isfinite(stored)) and not FLAGS.errors(ours, expected, x).any()


def condition_number(scatter: Floats) -> float:
    """On the correlation scale; infinite for a matrix that is not positive definite."""
    spreads = np.sqrt(np.maximum(np.diag(scatter), 0))
    if not (np.isfinite(scatter).all() and (spreads > 0).all()):
        return np.inf
    values = np.linalg.eigvalsh(scatter / np.outer(spreads, spreads))
    return float(values[-1] / values[0]) if values[0] > 0 else np.inf


def storage_error(answer: Answer) -> float:
    """A location far from zero can only be stored so finely, and distances are measured from it."""
    condition = condition_number(answer["scatter"])
    if np.isinf(condition):
        return np.inf
    offset = np.max(np.abs(answer["location"]) / np.sqrt(np.diag(answer["scatter"])))
    return float(4 * _EPSILON * offset * np.sqrt(condition))


def flags_follow_from_estimates(evidence: Evidence) -> bool:
    """To the digits that the scatter's condition, and the location's distance from zero, leave."""
    ours, x = evidence.ours.answer, evidence.data.x
    if "raw_scatter" in ours and condition_number(ours["scatter"]) > 1 / SINGULAR_SHARE:
        # After a singular reweighting, MCD's distances are those of its raw fit.
        ours = {**ours, "location": ours["raw_location"], "scatter": ours["raw_scatter"]}
    condition = condition_number(ours["scatter"])
    if np.isinf(condition):
        return False
    complete = ~np.isnan(x).any(axis=1)
    found = mahalanobis(x[complete], ours["location"], ours["scatter"])
    slack = TOLERANCE + 100 * _EPSILON * condition + storage_error(ours)
    claimed, cutoff = ours["squared_distances"][complete], ours["cutoff"]
    same_flags = ((claimed > cutoff) == (ours["outliers"][complete] == 1)).all()
    return bool(same_flags and (np.abs(claimed - found) <= slack * np.maximum(found, cutoff)).all())
