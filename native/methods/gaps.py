"""Distances of rows that have missing cells."""

import numpy as np

from native.methods.bacon.em import fill_gaps
from native.numerics.arrays import Floats
from native.numerics.mahalanobis import fill_distances, singular_error, squared_distances, whiten
from native.numerics.patterns import group_by_gaps
from native.numerics.sample import Sample


def distances_with_gaps(sample: Sample, location: Floats, scatter: Floats, method: str) -> Floats:
    """Each usable row's squared distance over its observed cells, times p over their number."""
    if not sample.has_gaps:
        return squared_distances(sample, location, scatter, method)
    p, n = sample.columns.shape
    whitener = np.empty((p, p))
    if whiten(scatter, whitener) >= 0:
        raise singular_error(sample, scatter, method)
    gaps = np.isnan(sample.columns)
    order, patterns, bounds = group_by_gaps(gaps)
    filled, found, distances = sample.columns.take(order, axis=1), np.empty(n), np.empty(n)
    every_row = np.ones(n, dtype=np.bool_)
    fill_gaps(filled, np.ones(n), every_row, patterns, bounds, location, whitener, np.empty((p, p)))
    fill_distances(filled, location, whitener, found)
    distances[order] = found
    distances *= p / (p - gaps.sum(axis=0))
    return distances
