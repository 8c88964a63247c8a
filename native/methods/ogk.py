"""The orthogonalised Gnanadesikan-Kettenring estimator, OGK (Maronna and Zamar 2002)."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from native.compiler.threads import map_columns
from native.methods.mcd.factors import consistency_factor
from native.numerics.arrays import Booleans, Floats
from native.numerics.mahalanobis import SINGULAR_SHARE, chi2_quantile, singular_error, squared_distances
from native.numerics.moments import kept_moments
from native.numerics.one_step import fill_tau_covariances, tau_estimates
from native.numerics.projection import project
from native.numerics.reach import require_within_reach
from native.numerics.sample import Sample, read_sample
from native.numerics.selection import plain_median
from native.numerics.settings import require_between, require_choice, require_whole
from native.result import Detection

METHOD = "OGK"


@dataclass(frozen=True, kw_only=True, eq=False)
class OgkResult(Detection):
    """`location` and `scatter` are the moments of the rows in `raw_weights`, with no consistency factor."""

    raw_location: Floats  # (p,)
    raw_scatter: Floats  # (p, p), scaled so that the median distance under it is that of normal data
    raw_squared_distances: Floats  # (n,), from before that scaling
    raw_weights: Booleans  # (n,), the rows that the reweighting keeps


def ogk(
    X: ArrayLike,
    *,
    level: float = 0.975,
    iterations: int = 2,
    beta: float = 0.9,
    variant: Literal["rrcov"] | None = None,
) -> OgkResult:
    """Flag the outliers of `X` (n, p) by OGK. Rows with a missing cell are not scored.

    Args:
        level: the share of clean normal rows that the cutoff lets pass.
        iterations: how often the columns are scaled and turned onto the axes of their pairwise covariances.
        beta: the share of clean normal rows that the reweighting keeps.
        variant: "rrcov" reproduces `rrcov::CovOgk`, whose cutoff ignores that trimming shrinks the scatter.
    """
    require_choice("variant", variant, (None, "rrcov"))
    level = require_between("level", level, 0, 1)
    iterations = require_whole("iterations", iterations, 1, 100)
    beta = require_between("beta", beta, 0.5, 1)
    sample = read_sample(X)
    p = len(sample.columns)
    sample.require_rows(p + 1 if variant else 2 * p + 1, METHOD)

    raw_location, raw_scatter, raw_distances = _orthogonalise(sample, iterations)
    inflation = plain_median(raw_distances) / chi2_quantile(0.5, p)
    kept = raw_distances < inflation * chi2_quantile(beta, p)
    location, scatter = kept_moments(sample.columns, kept)
    scatter *= 1 - 1 / np.count_nonzero(kept)
    distances = squared_distances(sample, location, scatter, METHOD)
    cutoff = chi2_quantile(level, p) * (1.0 if variant else consistency_factor(p, beta))

    return OgkResult(
        location=location,
        scatter=scatter,
        squared_distances=sample.per_input_row(distances),
        cutoff=cutoff,
        outliers=sample.per_input_row(distances > cutoff, False),
        scored=sample.used,
        raw_location=raw_location,
        raw_scatter=inflation * raw_scatter,
        raw_squared_distances=sample.per_input_row(raw_distances),
        raw_weights=sample.per_input_row(kept, False),
        settings={"level": level, "iterations": iterations, "beta": beta, "variant": variant},
    )


def _orthogonalise(sample: Sample, iterations: int) -> tuple[Floats, Floats, Floats]:
    """The raw location, scatter and squared distances. Throughout, the data are location + loadings @ z."""
    p = len(sample.columns)
    location, spreads = tau_estimates(sample.columns)
    if not spreads.all():
        raise sample.tied_column_error(int(spreads.argmin()), METHOD)
    sample.require_spreads(spreads)
    require_within_reach(sample, location, spreads)
    z = sample.columns - location[:, None]
    z *= 1 / spreads[:, None]
    loadings = np.diag(spreads)
    for _ in range(iterations):
        covariances = np.eye(p)
        map_columns(partial(fill_tau_covariances, z, covariances), z.shape)
        axes = np.linalg.eigh(covariances)[1]
        z, loadings = project(axes, z), loadings @ axes
        centres, scales = tau_estimates(z)
        location += loadings @ centres
        loadings *= scales
        if scales.min() ** 2 <= SINGULAR_SHARE:
            raise singular_error(sample, loadings @ loadings.T + np.diag(SINGULAR_SHARE * spreads**2), METHOD)
        z -= centres[:, None]
        z *= 1 / scales[:, None]
    return location, loadings @ loadings.T, np.einsum("jn,jn->n", z, z)
