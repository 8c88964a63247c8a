"""MSD against its two references."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator

import native
from harness.catalogue import inputs, refusals
from harness.catalogue.inputs import cases, seeded_cases
from harness.catalogue.pair import Case, Departure, Evidence, KnownDifference, Pair, Reference
from harness.catalogue.quantities import FLAGS, absolute, distances, moments, relative
from harness.catalogue.recheck import follows_from
from harness.catalogue.rounding import rounding_in_r, units_in_r
from harness.data import published
from harness.data.random_cases import random_seed, random_settings, random_table
from harness.ports import Port

_DEFAULT = Port(native.msd)
_ORIGINAL = Port(native.msd, {"variant": "msd"})
_FINAL = (absolute("weights", per_row=True), *moments(), distances(), relative("cutoff"), FLAGS)
_BOTH_STAGES = (absolute("initial_weights", per_row=True), *moments("initial_"), *_FINAL)

_CASES = (
    *seeded_cases((*published.COMPLETE_SETS, published.NOX, inputs.SMALL, inputs.WIDE, *inputs.AWKWARD)),
    *cases((published.BUSHFIRE, inputs.LITTLE), {"seed": 3, "bases": 40}, {"seed": 0, "level": 0.99}),
    *cases([published.IONOSPHERE], {"seed": 1, "bases": 20}),
    *cases((published.BUSHFIREM, *inputs.DEGENERATE), {"seed": 1}),
    Case(inputs.MEDIUM, {"seed": 1}),
    Case(inputs.LARGE, {"seed": 1}),
)

_ROWS_NOT_COLUMNS = Departure(
    name="Stage 2 projects on the rows of the eigenvector matrix",
    description=(
        "The published method projects on the principal components, which are its columns. "
        "R's result therefore also depends on the signs that LAPACK gives the eigenvectors."
    ),
    sound=_DEFAULT,
)


def _weights_give_our_answer(evidence: Evidence) -> bool:
    if not evidence.ours.answered:
        return False
    x = refusals.complete_rows(evidence)
    weights = evidence.ours.answer["weights"][~np.isnan(evidence.data.x).any(axis=1)]
    location = weights @ x / weights.sum()
    weighted = (x - location) * weights[:, None]
    return follows_from(evidence, location, weighted.T @ weighted / (weights @ weights))


_MISSING_VALUE = KnownDifference(
    name="One missing value empties R's result",
    description=(
        "R's estimates all become NA and it flags nothing, without a word. We fit the complete rows and leave "
        "the others unscored. Checked by recomputing our estimates and flags from our weights."
    ),
    applies=lambda e: bool(np.isnan(e.data.x).any() and np.isnan(e.theirs.answer["location"]).any()),
    confirm=_weights_give_our_answer,
)

_KNOWN = (_MISSING_VALUE, refusals.ZERO_SCALE, refusals.SINGULAR_SCATTER, refusals.INFINITE_VALUE)


def _random_case(rng: Generator, **more: tuple[str, ...]) -> Case:
    # Few bases keep R quick; their number changes nothing else in the algorithm.
    settings = (
        random_seed(rng)
        | {"bases": int(rng.integers(1, 40))}
        | random_settings(rng, level=(0.9, 0.99), **more)
    )
    return Case(random_table(rng, edges=(255, 256, 257, 600, 1100)), settings)


RMSD = Pair(
    name="msd/RMSD",
    title="MSD",
    port=Port(native.msd, {"variant": "RMSD"}),
    default=_DEFAULT,
    reference=Reference(name="RMSD::RMSD", adapter="msd:rmsd"),
    quantities=_FINAL,
    cases=_CASES,
    seeded=True,
    takes_signs=True,
    timed=(
        *inputs.timed_sizes({"seed": 1}, {inputs.WIDE: 200, inputs.LARGE: 200}, memory_target_mb=100),
        *inputs.timed_further({"seed": 1}, huge_is_slow=True),
        *inputs.timed_wider({"seed": 1}, 12, 16, 20, slow=True),
    ),
    random_case=_random_case,
    known=(*_KNOWN, units_in_r(_FINAL), rounding_in_r(_FINAL)),
    departures=(
        Departure(
            name="The random bases are not orthogonal",
            description="Each direction is made orthogonal to the one before it only, not to all earlier ones.",
            faulty=Port(native.msd, {"variant": "RMSD"}),
            sound=_ORIGINAL,
        ),
        replace(_ROWS_NOT_COLUMNS, faulty=_ORIGINAL),
    ),
)


def original(source: Path | None) -> Pair:
    """The function of the 2020 study. It has no licence, so it runs live only from the user's own copy."""
    reference = Reference(
        name="msd",
        adapter="msd:original",
        note=(
            "msd.r from the repository kazwd2008/MSD, which the 2020 study ran. It returns estimates only; "
            "distances and flags are computed from them in R, by the study's F rule."
        ),
        inputs={"source": str(source)},
        absent="" if source else "To run the original msd, name your copy of msd.r with --msd-source.",
    )
    canadian = cases(
        (*published.COMPLETE_SETS[:3], inputs.SMALL, inputs.LITTLE), {"seed": 7, "weighting": "CAN"}
    )
    return replace(
        RMSD,
        name="msd/original",
        port=_ORIGINAL,
        reference=reference,
        quantities=_BOTH_STAGES,
        random_case=partial(_random_case, weighting=("CAN",)),
        known=(*_KNOWN, units_in_r(_BOTH_STAGES), rounding_in_r(_BOTH_STAGES)),
        cases=(*_CASES, *canadian),
        by_request=source is None,
        timed=inputs.timed_sizes({"seed": 1}, {})[:2] if source else (),
        departures=(_ROWS_NOT_COLUMNS,),
    )
