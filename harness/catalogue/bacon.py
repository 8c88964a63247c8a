"""BACON against modi and wbacon."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

import native
from harness.catalogue import inputs, refusals
from harness.catalogue.inputs import cases
from harness.catalogue.pair import Case, Departure, Evidence, KnownDifference, Pair, Reference, Settings
from harness.catalogue.quantities import FLAGS, distances, exact, moments, relative
from harness.catalogue.recheck import follows_from, mahalanobis
from harness.catalogue.rounding import rounding_in_r, units_in_r
from harness.data import published, synthetic
from harness.data.random_cases import random_settings, random_table
from harness.ports import Port
from native.numerics.arrays import Floats

_DEFAULT = Port(native.bacon)
_VERSIONS: tuple[Settings, ...] = ({}, {"version": 1})

_COMPLETE_CASES = (
    *cases((*published.COMPLETE_SETS, published.BUSHFIRE_WEIGHTED, published.NOX), *_VERSIONS),
    *cases((inputs.SMALL, inputs.WIDE, synthetic.weighted(390, 6), *inputs.AWKWARD), *_VERSIONS),
    *cases((published.BUSHFIRE, inputs.SMALL), {"alpha": 0.001}, {"start_factor": 5}),
    *cases((published.IONOSPHERE, *inputs.DEGENERATE, inputs.MEDIUM, inputs.LARGE)),
)
_WITH_GAPS = (
    published.BUSHFIREM,
    published.BUSHFIREM_WEIGHTED,
    synthetic.with_gaps(390, 6, 0.005),
    synthetic.weighted(390, 6, missing=0.1),
)


def _at_or_below_the_pole(evidence: Evidence) -> bool:
    x = evidence.data.x
    used = ~np.isnan(x).all(axis=1)
    population = evidence.data.arrays.get("weights", np.ones(len(x)))[used].sum()
    return bool(min(population, used.sum()) <= 3 * x.shape[1] + 1)


_TOO_FEW_ROWS = KnownDifference(
    name="R applies the cutoff's correction outside its range",
    description=(
        "The correction has the term 2 / (N − 1 − 3p), infinite at N = 3p + 1 and negative below. R goes on "
        "and, at the pole, flags nothing. We refuse. Checked by counting rows and weights."
    ),
    applies=refusals.refused_with(native.TooFewRowsError),
    confirm=_at_or_below_the_pole,
)


def _start_is_open(evidence: Evidence) -> bool:
    """Whether the first subset is singular, or ends among rows at equal distance."""
    x, settings = evidence.data.x, evidence.settings
    weights = evidence.data.arrays.get("weights", np.ones(len(x)))
    if settings.get("version") == 1:
        start = mahalanobis(x, *_weighted_moments(x, weights))
    else:
        # At a share of exactly one half, the median is the midpoint of these two.
        halves = np.quantile(x, [0.5, 0.5 + 1e-12], axis=0, weights=weights, method="inverted_cdf")
        start = ((x - halves.mean(axis=0)) ** 2).sum(axis=1)
    size, order = int(min(settings.get("start_factor", 4) * x.shape[1], len(x) / 2)), np.argsort(start)
    singular = np.linalg.matrix_rank(x[order[:size]] - x[order[0]]) < x.shape[1]
    return bool(singular or np.isclose(start[order[size - 1]], start[order[size]], rtol=1e-12, atol=0))


def _weighted_moments(x: Floats, weights: Floats) -> tuple[Floats, Floats]:
    location = weights @ x / weights.sum()
    return location, (x - location).T * weights @ (x - location) / (weights.sum() - 1)


def _is_a_fixed_point(evidence: Evidence) -> bool:
    if not evidence.ours.answered:
        # We ended on rows that share a value, or on p rows and their copies. Enough of either must exist.
        x, p = evidence.data.x, evidence.data.x.shape[1]
        most_tied = max(np.unique(column, return_counts=True)[1].max() for column in x.T)
        copies = np.sort(np.unique(x, axis=0, return_counts=True)[1])[-p:].sum()
        is_singular = refusals.refused_with(native.TiedColumnError, native.SingularError)
        return is_singular(evidence) and bool(max(most_tied, copies) >= 3 * p)
    good = evidence.ours.answer["outliers"] == 0
    weights = evidence.data.arrays.get("weights", np.ones(len(good)))
    return follows_from(evidence, *_weighted_moments(evidence.data.x[good], weights[good]))


_OPEN_START = KnownDifference(
    name="wBACON's start is arbitrary on tied data",
    description=(
        "Its partial sort leaves open which of several equally close rows start the search, and in which order "
        "rows join a singular start. Checked by recomputing one more round, which must give our answer back."
    ),
    applies=_start_is_open,
    confirm=_is_a_fixed_point,
)


def _random_case(rng: Generator) -> Case:
    settings = random_settings(rng, version=(1,), alpha=(0.001, 0.1), start_factor=(3, 4, 5))
    return Case(random_table(rng, edges=(256, 257, 1000), weights=True), settings)


_FURTHER = (*inputs.timed_further({}), *inputs.timed_wider({}, 12, 16, 20))
_BEM = (exact("rounds"), *moments(), distances(), FLAGS)
_WBACON = (*_BEM[:-1], relative("cutoff"), FLAGS)
_REFUSALS = (_TOO_FEW_ROWS, refusals.SINGULAR_SCATTER, refusals.INFINITE_VALUE)

MODI = Pair(
    name="bacon/modi",
    title="BACON",
    port=Port(native.bacon, {"variant": "modi"}),
    default=_DEFAULT,
    reference=Reference(
        name="modi::BEM",
        adapter="bacon:bem",
        note="Stands in for the 2020 study's BEM port, which is not public.",
    ),
    quantities=_BEM,
    cases=(
        *_COMPLETE_CASES,
        *cases(_WITH_GAPS, *_VERSIONS, {"better_estimation": True}),
        *cases([published.SEPE], {"start_factor": 5}, {"start_factor": 5, "alpha": 0.01 / 675}),
        *cases([synthetic.weighted(45_000, 6, missing=0.02)], full_only=True),
    ),
    takes_weights=True,
    timed=(*inputs.timed_sizes({}, {inputs.LARGE: 50}), *_FURTHER),
    random_case=_random_case,
    known=(*_REFUSALS, units_in_r(_BEM), rounding_in_r(_BEM)),
    departures=(
        Departure(
            name="The unit of the weights moves the cutoff",
            description="BEM takes the sum of the weights as the sample size. Our default rescales them to mean 1.",
            sound=_DEFAULT,
            applies=lambda data, settings: "weights" in data.arrays and not np.isnan(data.x).any(),
        ),
        Departure(
            name="An earlier covariance is carried into the EM steps",
            description="BEM subtracts the covariance of the last round without gaps from later EM sums.",
            sound=_DEFAULT,
            applies=lambda data, settings: "weights" not in data.arrays and bool(np.isnan(data.x).any()),
        ),
    ),
)

WBACON = replace(
    MODI,
    name="bacon/wbacon",
    port=Port(native.bacon, {"variant": "wbacon"}),
    reference=Reference(
        name="wbacon::wBACON",
        adapter="bacon:wbacon",
        note=(
            "The compiled peer. It tests at 0.05 / n where our default, like the 2020 study, tests at 0.01, "
            "so the default flags more rows."
        ),
    ),
    quantities=_WBACON,
    cases=_COMPLETE_CASES,
    by_request=True,
    timed=(*inputs.timed_sizes({}, {inputs.SMALL: 2, inputs.WIDE: 2, inputs.LARGE: 8}), *_FURTHER),
    known=(*_REFUSALS, _OPEN_START, units_in_r(_WBACON), rounding_in_r(_WBACON)),
    departures=(),
)
