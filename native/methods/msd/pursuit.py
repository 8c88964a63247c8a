"""Projection pursuit: the weight of every row over many random bases, or over one given basis."""

from collections.abc import Callable
from threading import Lock, get_ident

import numpy as np
from numpy.typing import NDArray

from native.compiler.lanes import LANES, TILE, aligned
from native.compiler.threads import map_blocks, thread_count
from native.methods.msd.penalties import ones, penalise_by_sifting, penalise_by_sorting
from native.numerics.arrays import Floats
from native.numerics.mahalanobis import chi2_quantile, fill_distances, whiten
from native.numerics.medians import MAD_FACTOR
from native.numerics.moments import kept_moments
from native.rstream.twister import Stream, uniforms

type Progress = Callable[[int, int], object]

SMALLEST_MAD = 1e-300  # its reciprocal is still finite
MOST_SORTED_ROWS = 512  # sifting is faster past this
# A batch of bases is small enough to stay in cache and to let Ctrl-C through.
BATCH_UNIFORMS = 2**15
BATCH_PROJECTIONS = 2**22
PROJECTIONS_PER_THREAD = 2**18  # fewer do not repay waking a thread
MOST_THREADS = 16  # each holds the projections on one basis
# Below so many rows, the pilot has so many.
_PILOTS = (3_000, 128), (10_000, 256), (25_000, 512), (100_000, 1024), (300_000, 2048), (np.inf, 4096)


class CollapseError(Exception):
    """Over half of the rows share one projection on the direction with this number in its basis."""

    def __init__(self, direction: int) -> None:
        self.direction = direction


class Pursuit:
    """Centred columns (p, n), laid out for the kernels."""

    def __init__(self, centred: Floats, *, canadian: bool) -> None:
        self.p, self.n = p, n = centred.shape
        self.canadian = canadian
        self.bend = MAD_FACTOR * (1.75 if canadian else chi2_quantile(0.95, p) ** 0.5)
        self.padded_rows = -(-n // TILE) * TILE
        self.order = _by_remoteness(centred) if n > MOST_SORTED_ROWS else None
        self.table = aligned(p * self.padded_rows)
        columns = self.table.reshape(p, -1)
        columns[:, :n] = centred if self.order is None else centred.take(self.order, axis=1)
        columns[:, n:] = np.nan
        self.pilot = None if n <= MOST_SORTED_ROWS else columns[:, _pilot_rows(n)].ravel()

    def weights_on(self, directions: Floats, floors: Floats) -> Floats:
        """The product of the weights on the rows of `directions`, whose MADs must exceed `floors`."""
        worst = ones(self.padded_rows)
        self._penalise(directions.T.flatten(), 0, np.maximum(floors, SMALLEST_MAD), worst)
        return self._weights(worst)

    def least_weights(self, stream: Stream, bases: int, reach: int, progress: Progress | None) -> Floats:
        """The smallest product weight over random bases.

        Threads take turns at the stream. A minimum does not depend on which of them gets which batch.
        """
        p, n = self.p, self.n
        threads = max(1, min(thread_count(), MOST_THREADS, bases * p * n // PROJECTIONS_PER_THREAD))
        batch = min(BATCH_UNIFORMS // (p * p), BATCH_PROJECTIONS // (p * n), -(-bases // threads))
        batch = max(1, -(-batch // LANES)) * LANES
        floors = np.full(p, SMALLEST_MAD)
        turn, caller = Lock(), get_ident()
        waiting, done = bases, 0

        def work(_: int) -> Floats:
            nonlocal waiting, done
            worst, count = ones(self.padded_rows), 0
            try:
                while True:
                    with turn:
                        done += count
                        count = min(batch, waiting)
                        if not count:
                            return worst
                        waiting -= count
                        matrices, finished = uniforms(stream, count * p * p), done
                    if progress is not None and get_ident() == caller:
                        progress(finished, bases)
                    self._penalise(matrices, reach, floors, worst)
            finally:
                # After an error or Ctrl-C the other threads must find nothing left to start.
                with turn:
                    waiting = 0

        worst, *others = map_blocks(work, range(threads))
        for other in others:
            np.maximum(worst, other, out=worst)
        if progress is not None:
            progress(bases, bases)
        return self._weights(worst)

    def _weights(self, worst: Floats) -> Floats:
        weights = 1.0 / worst[: self.n]
        if self.order is not None:
            weights[self.order] = weights.copy()
        return weights

    def _penalise(self, matrices: Floats, reach: int, floors: Floats, worst: Floats) -> None:
        job = self.table, self.p, self.n, matrices, reach, self.bend, self.canadian, floors, worst
        collapsed = penalise_by_sorting(*job) if self.pilot is None else penalise_by_sifting(*job, self.pilot)
        if collapsed >= 0:
            raise CollapseError(collapsed)


def _by_remoteness(centred: Floats) -> NDArray[np.intp]:
    """An order that brings the rows likely to be penalised together. It affects only the speed."""
    p, n = centred.shape
    location, scatter = kept_moments(centred, np.ones(n, dtype=np.bool_))
    whitener, distances = np.empty((p, p)), np.empty(n)
    whiten(scatter, whitener)
    fill_distances(centred, location, whitener, distances)
    # A byte for each row is sorted in linear time.
    return np.argsort(np.fmin(distances * (32 / p), 255).astype(np.uint8), kind="stable")


def _pilot_rows(n: int) -> NDArray[np.intp]:
    """Rows spread by the golden ratio, which neither sorted nor periodic data can bias."""
    count = next(count for rows, count in _PILOTS if n < rows)
    return (np.arange(count) * 0.6180339887498949 % 1.0 * n).astype(np.intp)
