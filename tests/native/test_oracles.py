"""Each default against the published method in plain numpy. R cannot judge them: it runs the variants.

The oracles see complete rows only, and the detectors the same rows among empty ones.
"""

from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

import native
from native.methods.msd.pursuit import MOST_SORTED_ROWS
from native.rstream import seeded_stream, uniforms


def synthetic(n, p):
    """Correlated columns with heavy tails, and a tenth of the rows moved away."""
    rng = np.random.default_rng(n + p)
    x = rng.standard_t(7, (n, p)) @ (np.eye(p) + rng.normal(size=(p, p)) / 3)
    x[: n // 10] += rng.normal(4, 3, (n // 10, p))
    return x


def among_empty_rows(values):
    return np.insert(values, np.arange(0, len(values), 3), np.nan, axis=0)


def distances_from(x, location, scatter):
    return ((x - location) * np.linalg.solve(scatter, (x - location).T).T).sum(axis=1)


def moments(x, weights=None, ddof=0):
    return np.average(x, axis=0, weights=weights), np.atleast_2d(np.cov(x.T, aweights=weights, ddof=ddof))


def f_rule(level, n, p):
    return stats.f.ppf(level, p, n - p) * (n * n - 1) * p / (n * (n - p))


def assert_fit(fit, location, scatter, distances, cutoff):
    assert_allclose(fit.location, location, rtol=1e-9)
    assert_allclose(fit.scatter, scatter, rtol=1e-9)
    assert_allclose(fit.squared_distances[fit.scored], distances, rtol=1e-9)
    assert_allclose(fit.cutoff, cutoff, rtol=1e-10)
    assert_array_equal(fit.outliers[fit.scored], distances > cutoff)
    assert fit.outliers.any() and not fit.outliers[~fit.scored].any()


def plain_msd(x, seed=1, bases=None, weighting="EUR", level=0.999):
    n, p = x.shape
    bases = bases or int(np.exp(2.1328 + 0.8023 * p) / p)

    def weights_on(directions):
        deviations = np.abs(x @ directions - np.median(x @ directions, axis=0))
        residuals = deviations / (1.4826 * np.median(deviations, axis=0))
        if weighting == "CAN":
            return ((residuals <= 3.5) / np.maximum(residuals / 1.75, 1)).prod(axis=1)
        return 1 / np.maximum(residuals**2 / stats.chi2.ppf(0.95, p), 1).prod(axis=1)

    def estimates(weights):
        location = np.average(x, axis=0, weights=weights)
        weighted = (x - location) * weights[:, None]
        return location, weighted.T @ weighted / (weights**2).sum()

    drawn = uniforms(seeded_stream(seed), bases * p * p).reshape(bases, p, p)
    initial = np.min([weights_on(basis) for basis in np.linalg.qr(drawn).Q], axis=0)
    weights = weights_on(np.linalg.eigh(estimates(initial)[1]).eigenvectors)
    weights = np.minimum(weights, initial) if weighting == "EUR" else weights
    fit = estimates(weights)
    return *fit, distances_from(x, *fit), f_rule(level, n, p), initial, weights


SHAPES = {"plain": lambda x: x, "skewed": lambda x: np.exp(x / 2), "tied": lambda x: np.round(2 * x)}


@pytest.mark.parametrize(
    "options", [{}, {"seed": 5, "bases": 11, "weighting": "CAN", "level": 0.99}], ids=str
)
@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
@pytest.mark.parametrize(
    ("n", "p"), [(41, 1), (100, 3), (MOST_SORTED_ROWS, 2), (MOST_SORTED_ROWS + 1, 5), (3100, 3)]
)
def test_msd(n, p, shape, options):
    x = shape(synthetic(n, p))
    fit = native.msd(among_empty_rows(x), **options)
    *expected, initial, weights = plain_msd(x, **options)
    assert_fit(fit, *expected)
    assert_allclose(fit.initial_weights[fit.scored], initial, rtol=1e-9)
    assert_allclose(fit.weights[fit.scored], weights, rtol=1e-9)


def em_step(x, weights, location, scatter):
    filled, residual = x.copy(), np.zeros_like(scatter)
    for row, weight in zip(filled, weights, strict=True):
        gap = np.isnan(row)
        slopes = np.linalg.solve(scatter[~gap][:, ~gap], scatter[~gap][:, gap])
        row[gap] = location[gap] + (row[~gap] - location[~gap]) @ slopes
        residual[np.ix_(gap, gap)] += weight * (scatter[gap][:, gap] - scatter[gap][:, ~gap] @ slopes)
    location, scatter = moments(filled, weights)
    return location, scatter + residual / weights.sum()


def plain_bacon(x, weights, version=2, alpha=0.01, start_factor=3, better_estimation=False):
    (n, p), seen, weights = x.shape, ~np.isnan(x), weights / weights.mean()

    def fit_to(rows, steps, fit=None):
        if fit is None:
            observed, counts = np.ma.masked_invalid(x[rows]), seen[rows].sum(axis=0)
            means = np.ma.average(observed, axis=0, weights=weights[rows])
            variances = np.ma.average((observed - means) ** 2, axis=0, weights=weights[rows])
            fit = means.data, np.diag(variances.data * counts / (counts - 1))
        for _ in range(steps):
            fit = em_step(x[rows], weights[rows], *fit)
        return fit

    def measure(location, scatter):
        rows = zip(x, seen, strict=True)
        found = [distances_from(row[None, ok], location[ok], scatter[ok][:, ok]) for row, ok in rows]
        return np.concatenate(found) * p / seen.sum(axis=1)

    def median(values, shares):
        both = [s * np.quantile(s * values, 0.5, weights=shares, method="inverted_cdf") for s in (1, -1)]
        return np.mean(both)

    medians = np.array([median(x[ok, j], weights[ok]) for j, ok in enumerate(seen.T)])
    start = measure(medians, np.eye(p)) if version == 2 else measure(*fit_to(np.ones(n, bool), 10))
    good = stats.rankdata(start, "ordinal") <= start_factor * p
    fit, half = fit_to(good, 5), (n + p + 1) // 2
    while True:
        size = weights[good].sum()
        widening = 1 + (p + 1) / (n - p) + 2 / (n - 1 - 3 * p) + max(0, (half - size) / (half + size))
        cutoff = stats.chi2.isf(alpha, p) * widening**2
        good, before = measure(*fit) <= cutoff, good
        if (good == before).all():
            fit = fit_to(good, 10, fit) if better_estimation else fit
            return *fit, measure(*fit), cutoff
        fit = fit_to(good, 5, fit)


@pytest.mark.parametrize(
    "options", [{}, {"version": 1}, {"alpha": 0.2, "start_factor": 5}, {"better_estimation": True}], ids=str
)
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("gaps", [0, 0.15])
def test_bacon(gaps, weighted, options):
    x, rng = synthetic(70, 3), np.random.default_rng(0)
    x[:, 1:][rng.random((70, 2)) < gaps] = np.nan
    weights = rng.uniform(5, 50, 70) if weighted else np.ones(70)
    given = np.nan_to_num(among_empty_rows(weights), nan=99) if weighted else None
    fit = native.bacon(among_empty_rows(x), weights=given, **options)
    assert_fit(fit, *plain_bacon(x, weights, **options))


def plain_fast_mcd(x, h, seed, starts):
    """The h rows that the search ends on, for a table too small to be split into groups."""
    (n, p), draws = x.shape, iter(uniforms(seeded_stream(seed), 20 * starts))

    def concentrate(rows, steps):
        for _ in range(steps):
            rows = sorted(np.argsort(distances_from(x, *moments(x[list(rows)])))[:h])
        return tuple(rows)

    def determinant(rows):
        return np.linalg.det(moments(x[list(rows)])[1])

    def draw():
        rows = set()
        while len(rows) <= p:
            rows.add(int(next(draws) * n))
        return rows

    shortlist = sorted({concentrate(draw(), 2) for _ in range(starts)}, key=determinant)[:10]
    return min((concentrate(rows, 30) for rows in shortlist), key=determinant)


def plain_mcd(x, seed=1, alpha=0.5, starts=500, level=0.975, correction=True):
    n, p = x.shape
    least = (n + p + 1) // 2
    h = int(least + (n - least) * (2 * alpha - 1))

    def scaled(fit, share, stage):
        # The small-sample factors are fitted figures, which test_mcd.py holds to R's.
        factor = native.small_sample_factor(stage, n, p, alpha) if correction else 1
        return fit[0], fit[1] * factor * share / stats.chi2.cdf(stats.chi2.ppf(share, p), p + 2)

    if p == 1:
        raw = moments(min((np.sort(x, axis=0)[i : i + h] for i in range(n - h + 1)), key=np.var))
    else:
        raw = moments(x[list(plain_fast_mcd(x, h, seed, starts))], ddof=1)
    raw_distances = distances_from(x, *scaled(raw, h / n, "raw"))
    kept = raw_distances < stats.chi2.ppf(0.975, p)
    fit = scaled(moments(x[kept], ddof=1), 0.975, "reweighted")
    return *fit, distances_from(x, *fit), stats.chi2.ppf(level, p), raw_distances, kept


@pytest.mark.parametrize(
    "options", [{}, {"seed": 3, "starts": 4}, {"alpha": 0.75, "level": 0.9, "correction": False}], ids=str
)
@pytest.mark.parametrize(("n", "p"), [(51, 1), (60, 3), (101, 6)])
def test_mcd(n, p, options):
    x = synthetic(n, p)
    fit = native.mcd(among_empty_rows(x), **options)
    *expected, raw_distances, kept = plain_mcd(x, **options)
    assert_fit(fit, *expected)
    assert_allclose(fit.raw_squared_distances[fit.scored], raw_distances, rtol=1e-9)
    assert_array_equal(fit.raw_weights[fit.scored], kept)


def plain_cleaning(points, mads, k, emconv):
    """Each point's k-th neighbour distance and probability of signal, and the moments weighted by that."""
    m, p = points.shape
    reach = np.sort(np.linalg.norm((points - points[:, None]) / mads, axis=2))[:, k]
    ball = np.pi ** (p / 2) / special.gamma(p / 2 + 1)
    volumes, far = ball * reach**p, reach > reach.min() + np.ptp(reach) / 3
    rates, shares, before = k / np.array([volumes[~far].mean(), volumes[far].mean()]), np.full(2, 0.5), 1

    def log_odds():
        return k * np.log(rates[0] / rates[1]) - (rates[0] - rates[1]) * volumes

    while True:
        signal = special.expit(log_odds() + special.logit(shares[0]))
        members = np.array([signal, 1 - signal])
        shares, rates = members.mean(axis=1), k * members.sum(axis=1) / (members @ volumes)
        progress = k * m * shares @ (np.log(ball * rates) - shares)
        if abs(progress - before) <= emconv * (1 + abs(progress)):
            return reach, special.expit(log_odds()), *moments(points, special.expit(log_odds()))
        before = progress


def plain_nnve(x, k=12, pnoise=0.05, emconv=0.001, bound=1.5, extension=True, devsm=0.01, level=0.999):
    (n, p), mads = x.shape, 1.4826 * stats.median_abs_deviation(x)
    reach, signal, centre, scatter = plain_cleaning(x, mads, k, emconv)
    noise = min((signal <= 0.5).sum(), round(pnoise * n))
    directions = x[stats.rankdata(-reach) <= (3 if noise <= 6 else noise // 2)] - centre
    if noise > 6:
        shortest, second = (v * np.sign(v[np.abs(v).argmax()]) for v in np.linalg.eigh(scatter)[1].T[:2])
        angles = np.linspace(0, np.pi / 2, noise - noise // 2 + 2)[1:-1, None]
        directions = np.vstack([directions, np.sin(angles) * second + np.cos(angles) * shortest])
    directions /= np.sqrt((directions**2 / scatter.diagonal()).sum(axis=1, keepdims=True))

    first, sixth = stats.chi2.ppf([0.99, 0.9999], p)
    fit, watched = (centre, scatter), scatter.diagonal()
    for stage in range(1000):
        artificial = centre - np.sqrt(first + stage * (sixth - first) / 5) * directions
        following = plain_cleaning(np.vstack([x, artificial]), mads, k, emconv)[2:]
        step = (following[1] - fit[1]).diagonal() / (1 if stage < 6 else 2)
        if (watched + step >= (1 + bound) * scatter.diagonal()).any():
            break
        settled = stage >= 6 and (np.abs(step) <= devsm * (1 + watched)).all()
        fit, watched = following, watched + step
        if settled or (stage == 5 and not extension):
            break
    return *fit, distances_from(x, *fit), f_rule(level, n, p)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"k": 5, "level": 0.9},
        {"pnoise": 0.15},
        {"emconv": 1e-8},
        {"emconv": 0.3},
        {"bound": 0.1},
        {"extension": False},
        {"devsm": 1e-4},
    ],
    ids=str,
)
@pytest.mark.parametrize(("n", "p"), [(90, 5), (200, 3)], ids=["plain path", "arc path"])
def test_nnve(n, p, options):
    x = synthetic(n + n // 10, p)[n // 10 :]
    assert_fit(native.nnve(among_empty_rows(x), **options), *plain_nnve(x, **options))


def plain_mad(x):
    return 1.4826 * np.median(np.abs(x - np.median(x)))


def plain_qn(x):
    n, half = len(x), len(x) // 2 + 1
    bias = [-5.172, -2.1284, 1.60188, 1] if n % 2 else [-77, 6.987, 1.9654, 3.67561, 1]
    differences = sorted(abs(a - b) for a, b in combinations(x, 2))
    return 2.21914 * differences[half * (half - 1) // 2 - 1] / np.polyval(bias, 1 / n)


def plain_fqn(x):
    squares = ((x - np.median(x)) / plain_mad(x)) ** 2
    weights = np.exp(-squares / 2)
    return plain_mad(x) * (1 - (weights.sum() - len(x) / np.sqrt(2)) / (squares @ weights))


SCALES = {"mad": plain_mad, "qn": plain_qn, "fqn": plain_fqn}


@pytest.mark.parametrize("n", [13, 60, 151])
@pytest.mark.parametrize("name", SCALES)
def test_scales(name, n):
    x = synthetic(n, 2)
    assert_allclose(getattr(native, name)(x), [SCALES[name](column) for column in x.T], rtol=1e-12)


@pytest.mark.parametrize("options", [{}, {"k": 0.7}, {"quartiles": "type7"}], ids=str)
@pytest.mark.parametrize("scale", ["iqr", *SCALES])
@pytest.mark.parametrize("n", range(100, 104))
def test_boxplot(n, scale, options):
    x = synthetic(n, 1)[:, 0]
    lower, upper = np.median(np.sort(x)[: (n + 1) // 2]), np.median(np.sort(x)[n // 2 :])
    if "quartiles" in options:
        lower, upper = np.quantile(x, [0.25, 0.75])
    spread, k = (upper - lower, 1.5) if scale == "iqr" else (SCALES[scale](x), 2)
    distances = ((x - np.clip(x, lower, upper)) / spread) ** 2
    fit = native.boxplot(among_empty_rows(x), scale=scale, **options)
    assert_fit(fit, np.median(x), spread**2, distances, options.get("k", k) ** 2)


@pytest.mark.parametrize("options", [{}, {"alpha": 0.2}, {"side": "high"}, {"side": "low"}], ids=str)
def test_grubbs(options):
    x, side, n = np.random.default_rng(0).normal(size=40), options.get("side"), 40
    x[7] = -6 if side == "low" else 6
    scores = stats.zscore(x, ddof=1)
    scores = {None: scores, "high": np.maximum(scores, 0), "low": np.minimum(scores, 0)}[side]
    t = stats.t.isf(options.get("alpha", 0.05) / (n if side else 2 * n), n - 2)
    critical = (n - 1) / np.sqrt(n) * t / np.sqrt(n - 2 + t * t)
    fit = native.grubbs(among_empty_rows(x), **options)
    assert_fit(fit, x.mean(), x.var(ddof=1), scores**2, critical**2)
    assert_allclose(native.grubbs(x, side=side or "both").p_values, fit.p_values)
    assert not native.grubbs(x, alpha=0.99 * fit.p_values[0], side=side or "both").outliers.any()
