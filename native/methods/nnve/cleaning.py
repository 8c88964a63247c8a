"""Nearest-neighbour cleaning (Byers and Raftery 1998): dense signal against sparse noise."""

from dataclasses import dataclass

import numpy as np

from native.compiler.jit import kernel
from native.compiler.lanes import LANES, add_lanes, splat
from native.compiler.passes import load_before
from native.errors import FailedFitError, NonFiniteError
from native.numerics.arrays import Floats
from native.numerics.elementwise import exp
from native.numerics.moments import weighted_moments
from native.numerics.sample import Sample

METHOD = "NNVE"
MOST_EM_STEPS = 100_000
_HIGHEST_ODDS = 708.0  # as a logarithm
_CONVERGED, _OVERFLOW, _NO_CONTRAST, _COLLAPSED, _UNSETTLED = range(5)


@dataclass(frozen=True, slots=True)
class Cleaning:
    """One pass: each point's probability of being signal, and the moments weighted by it."""

    probability: Floats
    location: Floats
    scatter: Floats
    variances: list[float]


def clean(
    sample: Sample, columns: Floats, kth_squares: Floats, k: int, emconv: float, near: Floats
) -> Cleaning:
    """Clean the points in `columns` (p, m): the sample's, then any artificial ones.

    `near` is a guess at their location.
    """
    p, m = columns.shape
    probability, location, scatter = np.empty(m), near.copy(), np.empty((p, p))
    outcome = _fit_mixture(kth_squares, p, k, emconv, probability)
    if outcome != _CONVERGED:
        raise _failure(sample, outcome, kth_squares, k)
    weighted_moments(columns, probability, np.ones(m, dtype=np.bool_), 0.0, location, scatter)
    return Cleaning(probability, location, scatter, scatter.diagonal().tolist())


def _failure(sample: Sample, outcome: int, kth_squares: Floats, k: int) -> FailedFitError | NonFiniteError:
    if outcome == _OVERFLOW:
        rows = np.flatnonzero(sample.used)
        row = rows[kth_squares[: len(rows)].argmax()]
        return NonFiniteError(
            f"{METHOD} cannot compute the volume around {sample.row_name(row)}, which lies too many MADs from "
            "the others for this number of columns.",
            "Correct that row, or use fewer columns.",
            row=row,
        )
    if outcome == _UNSETTLED:
        return FailedFitError(f"{METHOD}'s EM did not settle in {MOST_EM_STEPS} steps.", "Raise emconv.")
    if repeated := np.count_nonzero(kth_squares == 0):
        return FailedFitError(
            f"{METHOD} cannot tell signal from noise: {repeated} rows each equal at least k={k} others, so "
            "their density is infinite.",
            "Remove the duplicates, or raise k.",
        )
    cause = "one of the two came out empty"
    if outcome == _NO_CONTRAST:
        cause = "all rows are equally far from their k-th neighbour"
    return FailedFitError(f"{METHOD} cannot tell signal from noise: {cause}.", "Try another k.")


@kernel
def _fit_mixture(kth_squares: Floats, p: int, k: int, emconv: float, probability: Floats) -> int:
    """EM for two Poisson processes, from the volumes of the balls that reach the k-th neighbour."""
    m = len(kth_squares)
    least, most = np.inf, 0.0
    volumes = np.empty(m)
    for i in range(m):
        least, most = min(least, kth_squares[i]), max(most, kth_squares[i])
        # The unit is the ball of radius √p, which keeps volumes in range when there are many columns.
        square = kth_squares[i] / p
        volumes[i] = square ** (p // 2) * (np.sqrt(square) if p % 2 else 1.0)
    log_unit = p / 2 * np.log(p)

    far_from = np.sqrt(least) + (np.sqrt(most) - np.sqrt(least)) / 3
    noise = signal_volume = noise_volume = 0.0
    for i in range(m):
        if np.sqrt(kth_squares[i]) > far_from:
            noise, noise_volume = noise + 1, noise_volume + volumes[i]
        else:
            signal_volume += volumes[i]
    if not signal_volume + noise_volume < np.inf:
        return _OVERFLOW
    if most - least <= 1e-12 * most:
        return _NO_CONTRAST
    signal_rate, noise_rate = k * (m - noise) / signal_volume, k * noise / noise_volume

    prior_log_odds, previous = 0.0, 1.0
    for _ in range(MOST_EM_STEPS):
        _fill_probability(volumes, k, signal_rate, noise_rate, prior_log_odds, probability)
        signal, signal_volume, noise_volume = _expected_totals(probability, volumes)
        noise, share = m - signal, signal / m
        signal_rate, noise_rate = k * signal / signal_volume, k * noise / noise_volume
        prior_log_odds = np.log(signal / noise)
        # The authors' measure of progress, which is not the likelihood.
        progress = k * (
            signal * (np.log(signal_rate) - log_unit - share)
            + noise * (np.log(noise_rate) - log_unit - (1 - share))
        )
        if not np.isfinite(progress):
            return _COLLAPSED
        if abs(progress - previous) / (1 + abs(progress)) <= emconv:
            _fill_probability(volumes, k, signal_rate, noise_rate, 0.0, probability)
            return _CONVERGED
        previous = progress
    return _UNSETTLED


@kernel
def _expected_totals(probability: Floats, volumes: Floats) -> tuple[float, float, float]:
    """The expected number of signal points, their volume, and that of the noise."""
    m = len(volumes)
    signal = signal_volume = noise_volume = splat(0.0)
    for at in range(0, m, LANES):
        chance, volume = load_before(probability, at, m, 0.0), load_before(volumes, at, m, 0.0)
        signal += chance
        signal_volume += chance * volume
        noise_volume += (splat(1.0) - chance) * volume
    return add_lanes(signal), add_lanes(signal_volume), add_lanes(noise_volume)


@kernel
def _fill_probability(
    volumes: Floats, k: int, signal_rate: float, noise_rate: float, prior_log_odds: float, probability: Floats
) -> None:
    intercept = k * (np.log(signal_rate) - np.log(noise_rate)) + prior_log_odds
    for i in range(len(volumes)):
        odds = (signal_rate - noise_rate) * volumes[i] - intercept
        # `exp` stops short of infinity, and would not pass on a NaN.
        probability[i] = 1 / (1 + exp(odds)) if odds <= _HIGHEST_ODDS else 0.0 if odds == odds else odds
