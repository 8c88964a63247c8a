"""How many clean rows `detect` flags, and how many planted errors it finds."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from msgspec import Struct
from numpy.random import Generator

from harness._support.progress import progress
from harness.data.accounts import accounts
from harness.detectors import DEFAULT_METHOD, MULTIVARIATE, Detector
from harness.editing.recipe import Recipe
from harness.editing.screening import Screening, screen
from harness.editing.survey import survey_of
from harness.editing.targets.tables import REAL_TABLES, SEPE
from native.numerics.arrays import Booleans, Floats, Integers
from rbridge import RSession

MOST_FLAGGED = {"normal": 0.002, "log-normal": 0.005}
LEAST_FOUND, LEAST_FOUND_IN_SEPE = 0.99, 0.94
SHAPES = ((30, 2), (30, 6), (100, 2), (100, 6), (390, 6), (5_000, 6))
CORRELATION = 0.7
WRONG_ROWS = 0.03
MOST_ROWS = 600  # drawn from a longer table


@dataclass(frozen=True)
class Condition:
    title: str
    factor: float = 1000.0
    gaps: float = 0.0  # the share of cells
    class_rows: int | None = None


GROSS = (
    Condition("as it is"),
    Condition("10% gaps", gaps=0.1),
    Condition("classes of five", class_rows=5),
    Condition("gaps and classes", gaps=0.1, class_rows=5),
)
TENFOLD = Condition("×10", factor=10.0)


class Share(Struct, frozen=True):
    count: int
    of: int


class FalseAlarms(Struct, frozen=True, kw_only=True):
    law: str
    method: str
    most: float
    flagged: list[Share]  # by shape


class Power(Struct, frozen=True, kw_only=True):
    method: str
    flagged: Share  # of the rows without a planted error, in the table as it is
    found: list[Share]  # by condition
    tenfold: Share
    tenfold_without_fence: Share


class TablePower(Struct, frozen=True, kw_only=True):
    name: str
    about: str
    items: int
    held_out: bool
    least: float
    methods: list[Power]


class DetectionTargets(Struct, frozen=True, kw_only=True):
    shapes: list[tuple[int, int]]
    conditions: list[str]
    false_alarms: list[FalseAlarms]
    tables: list[TablePower]


def measure_detection(session: RSession, *, effort: float, seed: int) -> DetectionTargets:
    """At an `effort` of 1, each share rests on 12,000 clean rows or 300 errors, and 1,000 by default's method."""
    random = np.random.default_rng(seed)
    tables = [(table, table.load(session)) for table in REAL_TABLES]
    detectors = list(MULTIVARIATE.values())
    alarms, powers = [], []
    with progress(len(MOST_FLAGGED) * len(detectors) + len(tables) + 1) as shown:
        for law, detector in product(MOST_FLAGGED, detectors):
            shown.working_on(f"{detector.title} on clean {law} rows")
            flagged = [false_alarms(detector, law, shape, round(12_000 * effort), random) for shape in SHAPES]
            alarms.append(
                FalseAlarms(law=law, method=detector.title, most=MOST_FLAGGED[law], flagged=flagged)
            )
            shown.advance()
        for table, values in [(None, accounts(5_000, seed)), *tables]:
            shown.working_on(f"errors planted in {table.name if table else 'the synthetic survey'}")
            errors = {one: (1_000 if one.name == DEFAULT_METHOD else 300) * effort for one in detectors}
            powers.append(
                TablePower(
                    name=f"{table.package}::{table.name}" if table else "synthetic survey",
                    about=table.about if table else "The accounts that `outlierbench survey` writes",
                    items=values.shape[1],
                    held_out=bool(table and table.held_out),
                    least=LEAST_FOUND_IN_SEPE if table is SEPE else LEAST_FOUND,
                    methods=[power(one, values, count, random) for one, count in errors.items()],
                )
            )
            shown.advance()
    titles = [condition.title for condition in GROSS]
    return DetectionTargets(shapes=list(SHAPES), conditions=titles, false_alarms=alarms, tables=powers)


def false_alarms(detector: Detector, law: str, shape: tuple[int, int], rows: int, random: Generator) -> Share:
    (n, p), flagged = shape, []
    for _ in range(-(-rows // n)):
        scores = np.sqrt(CORRELATION) * random.normal(size=(n, 1))
        scores = scores + np.sqrt(1 - CORRELATION) * random.normal(size=(n, p))
        values = 100 + 15 * scores if law == "normal" else np.exp(7 + scores)
        flagged.append(screen(survey_of(values), Recipe(detector=detector)).flagged)
    return _share(flagged)


def power(detector: Detector, values: Floats, errors: float, random: Generator) -> Power:
    gross = [list(_trials(detector, values, condition, errors, random)) for condition in GROSS]
    tenfold = list(_trials(detector, values, TENFOLD, errors, random))
    return Power(
        method=detector.title,
        flagged=_share([np.delete(found.flagged, wrong) for found, wrong in gross[0]]),
        found=[_share([found.flagged[wrong] for found, wrong in trials]) for trials in gross],
        tenfold=_share([found.flagged[wrong] for found, wrong in tenfold]),
        tenfold_without_fence=_share(
            [replace(found, extreme=0 * found.extreme).flagged[wrong] for found, wrong in tenfold]
        ),
    )


def _trials(
    detector: Detector, table: Floats, condition: Condition, errors: float, random: Generator
) -> Iterator[tuple[Screening, Integers]]:
    """Screenings, each with the rows in which one positive cell was multiplied or divided."""
    n = min(len(table), MOST_ROWS)
    count = round(WRONG_ROWS * n)
    for _ in range(int(np.ceil(errors / count))):
        values = table[random.permutation(len(table))[:n]]
        wrong = random.choice(np.flatnonzero((values > 0).any(axis=1)), count, replace=False)
        cells = wrong, (random.random((count, values.shape[1])) * (values[wrong] > 0)).argmax(axis=1)
        values[cells] *= condition.factor ** random.choice([-1, 1], count)
        gaps = random.random(values.shape) < condition.gaps
        gaps[cells] = False
        survey = survey_of(np.where(gaps, np.nan, values))
        if condition.class_rows:
            classes = np.arange(n) // condition.class_rows
            survey = replace(survey, classes=classes, class_names=list(map(str, range(classes[-1] + 1))))
        yield screen(survey, Recipe(detector=detector)), wrong


def _share(flags: list[Booleans]) -> Share:
    return Share(sum(int(one.sum()) for one in flags), sum(map(len, flags)))
