"""MRCD in the order of the paper: standardise, choose the target's weight, then concentrate from six starts."""

import math
import statistics
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from native.errors import InputError, SettingError, TooMuchWorkError
from native.methods.mcd.factors import consistency_factor
from native.methods.mcd.six_starts import (
    concentrate,
    correlations,
    map_starts,
    qn_scales,
    rank_scores,
    row_medians,
    standardise,
    starting_subsets,
)
from native.methods.mrcd.regularisation import exact_weight, rrcov_weight
from native.numerics.arrays import Booleans, Floats, Integers
from native.numerics.mahalanobis import chi2_quantile, squared_distances
from native.numerics.medians import MAD_FACTOR
from native.numerics.moments import kept_moments
from native.numerics.projection import project
from native.numerics.reach import require_within_reach
from native.numerics.sample import Sample, read_sample
from native.numerics.settings import require_between, require_choice
from native.result import Detection

METHOD = "MRCD"
MOST_COLUMNS = 1000
_RRCOV_LEAST_SCALE = 0.001
_ACCEPTABLE_WEIGHT = 0.1
# With fewer rows per column, the chi-square cutoff flags over twice the share that its level allows.
_ROWS_PER_COLUMN_FOR_CUTOFF = 50


@dataclass(frozen=True, kw_only=True, eq=False)
class MrcdResult(Detection):
    h: int  # the size of the subset
    best: Integers  # (h,), its input rows, ascending
    rho: float  # the weight of the target
    log_determinant: float  # of `scatter`


def mrcd(
    X: ArrayLike,
    *,
    level: float = 0.975,
    alpha: float = 0.5,
    rho: float | None = None,
    target: Literal["identity", "equicorrelation"] = "identity",
    max_condition: float = 50.0,
    starts: ArrayLike | None = None,
    variant: Literal["rrcov"] | None = None,
) -> MrcdResult:
    """Flag the outliers of `X` (n, p) by MRCD, which also takes p > n. Rows with a missing cell are not scored.

    Args:
        level: the quantile of the chi-square cutoff.
        alpha: the subset holds this share of the rows, from 0.5 to 1.
        rho: the weight of the target; by default the least that `max_condition` needs.
        target: "identity" or "equicorrelation", for the standardised columns.
        max_condition: the bound on the condition number of the starts' scatter.
        starts: subsets to start from instead of the six, as flags (starts, n) with h of them set in each.
        variant: "rrcov" reproduces `rrcov::CovMrcd`.
    """
    require_choice("variant", variant, (None, "rrcov"))
    require_choice("target", target, ("identity", "equicorrelation"))
    level = require_between("level", level, 0, 1)
    alpha = require_between("alpha", alpha, 0.5, 1, closed=True)
    max_condition = require_between("max_condition", max_condition, 1, math.inf)
    given_rho = None if rho is None else require_between("rho", rho, 0, 1, closed=True)
    as_rrcov = variant == "rrcov"
    sample = read_sample(X)
    p, n = sample.columns.shape
    sample.require_rows(3, METHOD)
    if as_rrcov and p == 1:
        raise InputError("rrcov's MRCD needs at least two columns.", "Use the default variant.")
    if p > MOST_COLUMNS:
        raise TooMuchWorkError(
            f"{METHOD} takes at most {MOST_COLUMNS} columns, not {p}.", "Use fewer columns."
        )
    h = math.ceil(alpha * n)
    consistency = consistency_factor(p, h / n)

    medians = row_medians(sample.columns)
    z = sample.columns - medians[:, None]
    scales, notes = _scales(sample, z, as_rrcov)
    require_within_reach(sample, medians, scales)
    z /= scales[:, None]
    loadings = np.diag(scales)  # the data are medians + loadings @ z
    if target == "equicorrelation" and p > 1:
        axes, spreads = _equicorrelation_axes(z)
        z, loadings = project(axes / spreads, z), loadings @ (axes * spreads)

    if starts is not None:
        subsets = _read_starts(starts, sample, h)
    else:
        is_standard = target == "identity" and not notes
        subsets = starting_subsets(z if is_standard else standardise(z, qn_scales), h, qn_scales)
    if given_rho is None:
        rho, subsets = _choose_weight(z, subsets, consistency, max_condition, as_rrcov)
    else:
        rho = given_rho

    factor = (1 - rho) * consistency
    # rrcov's steps divide by h, although its result divides by h - 1.
    step_factor = factor * (h - 1) / h if as_rrcov else factor
    optima = map_starts(lambda subset: concentrate(z, subset, rho, step_factor), subsets, n)
    best = min(optima, key=lambda optimum: optimum[0])[1]

    mean, covariance = kept_moments(z, best)
    location = medians + loadings @ mean
    scatter = loadings @ (rho * np.eye(p) + factor * covariance) @ loadings.T
    scatter = (scatter + scatter.T) / 2
    distances = squared_distances(sample, location, scatter, METHOD)
    cutoff = chi2_quantile(level, p)
    if n < _ROWS_PER_COLUMN_FOR_CUTOFF * p:
        notes.append(
            f"With {n} rows for {p} columns, the chi-square cutoff flags far more clean rows than its level "
            "allows. Read the distances as a ranking, or calibrate the cutoff by simulation."
        )
    return MrcdResult(
        location=location,
        scatter=scatter,
        squared_distances=sample.per_input_row(distances),
        cutoff=cutoff,
        outliers=sample.per_input_row(distances > cutoff, False),
        scored=sample.used,
        h=h,
        best=np.flatnonzero(sample.per_input_row(best, False)),
        rho=rho,
        log_determinant=2 * float(np.log(np.linalg.cholesky(scatter).diagonal()).sum()),
        settings={
            "level": level,
            "alpha": alpha,
            "rho": given_rho,
            "target": target,
            "max_condition": max_condition,
            "starts": "deterministic" if starts is None else "given",
            "variant": variant,
        },
        notes=tuple(notes),
    )


def _scales(sample: Sample, centred: Floats, as_rrcov: bool) -> tuple[Floats, list[str]]:
    """Each column's Qn, and a note if another scale replaces any."""
    scales, notes = qn_scales(centred), []
    if not as_rrcov and len(tied := np.flatnonzero(scales == 0)):
        scales[tied] = MAD_FACTOR * row_medians(np.abs(centred[tied]))
        notes.append(f"Ties make Qn zero in {sample.column_names(tied)}, so the MAD stands in for it.")
    if not as_rrcov or scales.min() >= _RRCOV_LEAST_SCALE:
        if not scales.all():
            raise sample.tied_column_error(int(scales.argmin()), METHOD)
        sample.require_spreads(scales)
        return scales, notes
    if not (varies := centred.any(axis=1)).all():
        raise sample.tied_column_error(int(varies.argmin()), METHOD)
    sample.require_spreads(np.abs(centred).max(axis=1))
    note = (
        f"The scale of {sample.column_names(np.flatnonzero(scales < _RRCOV_LEAST_SCALE))} is below "
        f"{_RRCOV_LEAST_SCALE}, which rrcov takes instead. The flags then depend on the unit."
    )
    return np.maximum(scales, _RRCOV_LEAST_SCALE), [note]


def _equicorrelation_axes(z: Floats) -> tuple[Floats, Floats]:
    """The target's axes, which are Helmert's, and its standard deviations along them."""
    p = len(z)
    pairs = np.sin(np.pi / 2 * correlations(rank_scores(z)))[np.triu_indices(p, 1)]
    # Both bounds keep the target positive definite.
    common = min(max(float(pairs.mean()), min(0.0, 0.01 - 1 / (p - 1))), 1 - 1e-9)
    axes = np.triu(np.ones((p, p)), 1) - np.diag(np.arange(p))
    axes[:, 0] = 1.0
    return axes / np.linalg.norm(axes, axis=0), np.sqrt([1 + (p - 1) * common, *[1 - common] * (p - 1)])


def _read_starts(starts: ArrayLike, sample: Sample, h: int) -> list[Booleans]:
    flags = np.atleast_2d(np.asarray(starts)) == 1
    if flags.shape[1:] == sample.used.shape and len(flags):
        flags = np.ascontiguousarray(flags[:, sample.used])
        if (flags.sum(axis=1) == h).all():
            return list(flags)
    raise SettingError(
        f"Each of starts must be {len(sample.used)} flags, which mark {h} of the complete rows.",
        "Correct them, or leave starts out.",
    )


def _choose_weight(
    z: Floats, subsets: list[Booleans], consistency: float, max_condition: float, as_rrcov: bool
) -> tuple[float, list[Booleans]]:
    """One weight for all the starts. Those that would need an unusually large one are dropped."""
    eigenvalues = consistency * np.linalg.eigvalsh([kept_moments(z, subset)[1] for subset in subsets])
    weight = rrcov_weight if as_rrcov else exact_weight
    needed = [weight(least, greatest, max_condition) for least, greatest in eigenvalues[:, [0, -1]].tolist()]
    limit = max(_ACCEPTABLE_WEIGHT, statistics.median(needed))
    kept = [subset for subset, rho in zip(subsets, needed, strict=True) if rho <= limit]
    return max(rho for rho in needed if rho <= limit), kept
