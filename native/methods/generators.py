"""Synthetic data: Azzalini's multivariate skew-t, and the contaminated mixture of Wada et al. (2020)."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from native.errors import InputError, NonFiniteError, SettingError, TooMuchWorkError
from native.numerics.arrays import Booleans, Floats
from native.numerics.labels import cell_error
from native.numerics.sample import LARGEST_VALUE, as_floats
from native.numerics.settings import require_between, require_whole
from native.result import BriefRepr
from native.rstream.deviates import chi_squares, normals
from native.rstream.twister import DEFAULT_SEED, Stream, seeded_stream

LEAST_DF = 0.1  # with fewer, a chi-square deviate can underflow to zero
MOST_SLANT = 1e6  # with more, the variance left beside the skewed part is lost to rounding
MOST_VALUES = 200_000_000
_SCALE_REMEDY = "Give a matrix that could be a covariance matrix."


@dataclass(frozen=True, eq=False)
class Mixture(BriefRepr):
    x: Floats  # (n, p): the regular rows, then the outliers
    outliers: Booleans  # (n,)


@dataclass(frozen=True, eq=False)
class _SkewT:
    location: Floats
    spreads: Floats  # roots of the diagonal of the scale matrix
    correlation: Floats
    slant: Floats
    df: float


def skew_t(
    n: int,
    scale: ArrayLike,
    *,
    slant: ArrayLike = 0.0,
    df: float = math.inf,
    location: ArrayLike = 0.0,
    seed: int = DEFAULT_SEED,
) -> Floats:
    """Draw (n, p) values, the same as `set.seed(seed); sn::rmst(n, location, scale, slant, df)`.

    scale: (p, p), symmetric and positive definite.
    slant, location: (p,), or one number for every column.
    df: degrees of freedom. Infinity gives the skew-normal.
    """
    law = _read_parameters(scale, slant, df, location)
    return _draw(seeded_stream(seed), _require_size(n, len(law.slant)), law)


def skew_t_density(
    X: ArrayLike,
    scale: ArrayLike,
    *,
    slant: ArrayLike = 0.0,
    df: float = math.inf,
    location: ArrayLike = 0.0,
    log: bool = False,
) -> Floats:
    """The density (n,) at the rows of X (n, p), or at one point (p,), as `sn::dmst`."""
    law = _read_parameters(scale, slant, df, location)
    points, p, df = np.atleast_2d(as_floats(X)), len(law.slant), law.df
    if points.ndim != 2 or points.shape[1] != p:
        raise InputError(
            f"X must have {p} columns, as scale has, but has shape {points.shape}.", "Give one point a row."
        )
    if (unusable := ~(np.abs(points) <= LARGEST_VALUE)).any():
        source = X if np.ndim(X) == 2 else points
        raise cell_error(
            NonFiniteError,
            source,
            unusable,
            "The value in {} is missing or too large.",
            "Leave that row out.",
        )
    standard = (points - law.location) / law.spreads
    root = np.linalg.cholesky(law.correlation)
    squares = (np.linalg.solve(root, standard.T) ** 2).sum(axis=0)
    lean = standard @ law.slant
    if df == math.inf:
        shape = -squares / 2 - p / 2 * math.log(2 * math.pi) + special.log_ndtr(lean)
    else:
        constant = special.gammaln(p / 2) - special.betaln(df / 2, p / 2) - p / 2 * math.log(df * math.pi)
        skewing = _log_t_probability(lean * np.sqrt((df + p) / (df + squares)), df + p)
        shape = constant - (df + p) / 2 * np.log1p(squares / df) + skewing
    logarithm: Floats = math.log(2) + shape - np.log(root.diagonal() * law.spreads).sum()
    return logarithm if log else np.exp(logarithm)


def contaminated_mixture(
    n: int,
    p: int,
    *,
    contamination: float = 0.0,
    correlation: float = 0.0,
    distance: float = 10.0,
    variance: float = 1.0,
    slant: float = 0.0,
    df: float = math.inf,
    seed: int = DEFAULT_SEED,
) -> Mixture:
    """Rows from ST_p(0, R, η e₁, df), then round(α n) outliers from N_p(δ e₁, λ I).

    contamination: α.
    correlation: r, every entry of R off its unit diagonal.
    distance, variance: δ and λ.
    slant: η.
    """
    p = require_whole("p", p, 1, math.isqrt(MOST_VALUES))
    n = _require_size(n, p)
    count = round(n * require_between("contamination", contamination, 0, 1, closed=True))
    r = require_between("correlation", correlation, -1, 1)
    if 1 + (p - 1) * r <= 0:
        raise SettingError(
            f"A correlation of {r:g} among {p} columns is not positive definite.",
            f"Use one above {-1 / (p - 1):.4g}.",
        )
    distance = require_between("distance", distance, -LARGEST_VALUE, LARGEST_VALUE)
    variance = require_between("variance", variance, 0, LARGEST_VALUE)
    slant = require_between("slant", slant, -MOST_SLANT, MOST_SLANT, closed=True)
    stream, identity = seeded_stream(seed), np.eye(p)
    law = _SkewT(np.zeros(p), np.ones(p), np.where(identity, 1.0, r), slant * identity[0], _read_df(df))
    regular = _draw(stream, n - count, law)
    outlying = distance * identity[0] + math.sqrt(variance) * _normal_table(stream, count, p)
    return Mixture(np.concatenate([regular, outlying]), np.arange(n) >= n - count)


def _draw(stream: Stream, n: int, law: _SkewT) -> Floats:
    """The additive form of Azzalini and Dalla Valle (1996): δ |z₀| plus a normal with the remaining variance."""
    p, leaning = len(law.slant), law.correlation @ law.slant
    delta = leaning / math.sqrt(1 + law.slant @ leaning)
    root = _root(law.correlation - np.outer(delta, delta))
    # z₀ is the last column. For a single variable sn draws row by row instead, z₀ first.
    deviates = _normal_table(stream, n, p + 1) if p > 1 else normals(stream, 2 * n).reshape(n, 2)[:, ::-1]
    values: Floats = deviates[:, :p] @ root.T + np.abs(deviates[:, p:]) * delta
    if law.df < math.inf:
        values /= np.sqrt(chi_squares(stream, n, law.df) / law.df)[:, None]
    return law.location + law.spreads * values


def _normal_table(stream: Stream, n: int, p: int) -> Floats:
    """Filled column by column, as R fills a matrix."""
    return normals(stream, n * p).reshape(p, n).T


def _log_t_probability(t: Floats, df: float) -> Floats:
    probability = special.stdtr(df, t)
    far = probability < 1e-300
    logarithm: Floats = np.log(np.where(far, 1.0, probability))
    # Where the probability underflows, the logarithm of its hypergeometric form does not.
    a, odds = df / 2, df / t[far] ** 2
    series = special.hyp2f1(0.5, 1, a + 1, -odds)
    logarithm[far] = np.log(series * np.sqrt(1 + odds) / df) - a * np.log1p(1 / odds) - special.betaln(a, 0.5)
    return logarithm


def _read_parameters(scale: ArrayLike, slant: ArrayLike, df: float, location: ArrayLike) -> _SkewT:
    matrix = np.atleast_2d(as_floats(scale))
    if matrix.shape != (len(matrix),) * 2 or not matrix.size:
        raise SettingError(f"scale must be a square matrix, but has shape {matrix.shape}.", _SCALE_REMEDY)
    if not (np.isfinite(matrix).all() and (matrix.diagonal() > 0).all()):
        raise SettingError("scale must be finite, with a positive diagonal.", _SCALE_REMEDY)
    spreads = np.sqrt(matrix.diagonal())
    correlation = matrix / np.outer(spreads, spreads)
    if not np.allclose(correlation, correlation.T, rtol=0, atol=1e-12):
        raise SettingError("scale must be symmetric.", _SCALE_REMEDY)
    _root(correlation)

    def per_column(name: str, given: ArrayLike, most: float) -> Floats:
        values = as_floats(given)
        if values.shape not in ((), spreads.shape) or not (np.abs(values) <= most).all():
            raise SettingError(
                f"{name} must be one number, or {len(spreads)}, within ±{most:g}.", "Correct that setting."
            )
        return np.broadcast_to(values, spreads.shape)

    centre, slants = per_column("location", location, LARGEST_VALUE), per_column("slant", slant, MOST_SLANT)
    return _SkewT(centre, spreads, correlation, slants, _read_df(df))


def _read_df(df: float) -> float:
    return require_between("df", df, LEAST_DF, math.inf, closed=True)


def _require_size(n: int, p: int) -> int:
    n = require_whole("n", n, 1)
    if n * p > MOST_VALUES:
        raise TooMuchWorkError(
            f"{n:,} rows of {p} columns are over {MOST_VALUES:,} values.", "Draw fewer at once."
        )
    return n


def _root(matrix: Floats) -> Floats:
    try:
        return np.linalg.cholesky(matrix).astype(np.float64, copy=False)
    except np.linalg.LinAlgError:
        raise SettingError(
            "The scale matrix is not positive definite, or too nearly singular for the slant.",
            "Use weaker correlations.",
        ) from None
