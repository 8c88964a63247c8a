"""The directions in which the artificial noise points are moved."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from native.methods.nnve.cleaning import Cleaning
from native.numerics.arrays import Booleans, Floats
from native.numerics.eigen import principal_axes

type Path = Literal["plain", "arc"]

_MOST_NOISE_FOR_PLAIN = 6
_PLAIN_SUSPECTS = 3
_SMALLEST_EIGENVALUE = 1e-12


def choose_directions(
    columns: Floats, kth_squares: Floats, initial: Cleaning, pnoise: float, signs: ArrayLike | None
) -> tuple[Floats, Path]:
    """Directions (p, m), each of unit length in standard deviations of the initial fit."""
    p, n = columns.shape
    noise = min(int(np.count_nonzero(initial.probability <= 0.5)), round(pnoise * n))
    # An arc needs two axes.
    path: Path = "arc" if noise > _MOST_NOISE_FOR_PLAIN and p > 1 else "plain"
    suspects = _most_remote(np.sqrt(kth_squares), noise // 2 if path == "arc" else _PLAIN_SUSPECTS)
    directions = columns[:, suspects] - initial.location[:, None]
    if path == "arc":
        directions = np.hstack([directions, _arc(initial.scatter, noise - noise // 2, signs)])
    lengths = np.hypot.reduce(directions / np.sqrt(initial.variances)[:, None], axis=0, initial=0.0)
    # A suspect at the very centre points nowhere.
    return np.ascontiguousarray(directions[:, lengths > 0] / lengths[lengths > 0]), path


def _most_remote(distances: Floats, rank: int) -> Booleans:
    """The rows up to `rank` by decreasing distance, where ties share their average rank."""
    place = max(len(distances) - rank, 0)
    edge = np.partition(distances, place)[place]
    beyond, from_edge = distances > edge, distances >= edge
    average_rank = (np.count_nonzero(beyond) + 1 + np.count_nonzero(from_edge)) / 2
    return np.asarray(from_edge if average_rank <= rank else beyond)


def _arc(scatter: Floats, count: int, signs: ArrayLike | None) -> Floats:
    """Points on the quarter circle between the two shortest principal axes."""
    values, vectors = principal_axes(scatter, signs)
    last = max(int(np.count_nonzero(values > _SMALLEST_EIGENVALUE)), 2) - 1
    angles = np.pi / 2 * np.arange(1, count + 1) / (count + 1)
    return np.add(vectors[:, [last - 1]] * np.sin(angles), vectors[:, [last]] * np.cos(angles))
