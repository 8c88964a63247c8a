"""Plain numpy checks of a port's answer, for the cases where R's answer cannot serve."""

import numpy as np

from harness.catalogue.pair import Evidence
from harness.catalogue.quantities import FLAGS, distances, moments
from native.arrays import Floats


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
    return all(q.errors(ours, expected, x).max() <= q.tolerance for q in (*moments(), distances(), FLAGS))
