"""Coordinates along other axes. Unlike BLAS, this gives equal points equal bits, and starts no threads."""

import numpy as np

from native.compiler.jit import kernel
from native.numerics.arrays import Floats

_BLOCK = 512


@kernel
def project(axes: Floats, points: Floats) -> Floats:
    """`axes.T @ points`, for axes as the columns of (p, q) and points as the columns of (p, n)."""
    n = points.shape[1]
    along = np.empty((axes.shape[1], n))
    for start in range(0, n, _BLOCK):
        for k in range(axes.shape[1]):
            target = along[k, start : start + _BLOCK]
            for i in range(len(target)):
                target[i] = 0.0
            for j in range(len(axes)):
                weight, source = axes[j, k], points[j, start : start + _BLOCK]
                for i in range(len(target)):
                    target[i] += weight * source[i]
    return along
