"""One way of looking for outliers: a detector, a transform and their settings."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import native
from harness._support.progress import progress
from harness.detectors import DEFAULT_METHOD, MULTIVARIATE, Detector, find_detectors, letters
from harness.editing.request import ScreenRequest, split_names
from harness.editing.survey import Survey
from harness.errors import UsageError
from native.methods.transforms import TRANSFORMS, are_skewed_amounts
from native.numerics.arrays import Floats
from native.rstream import seeded_stream

_OTHER_SPELLINGS = {"squareroot": "sqrt", "root4": "fourth-root", "4throot": "fourth-root"}


@dataclass(frozen=True, kw_only=True)
class Recipe:
    detector: Detector = MULTIVARIATE[DEFAULT_METHOD]
    transform: str = "none"
    level: float | None = None
    seed: int = 1
    unscaled: bool = False
    zeros_missing: bool = False

    @property
    def method(self) -> str:
        return self.detector.name

    @property
    def title(self) -> str:
        return f"{self.detector.title}, {'no transform' if self.transform == 'none' else self.transform}"

    @property
    def level_text(self) -> str:
        if self.level is None and self.detector.level and self.detector.level_per_class:
            return f"1 − {1 - self.detector.level:.10g}/n"
        level = self.level or self.detector.level
        return "its own" if level is None else f"{level:.10g}"

    def fit(self, values: Floats, weights: Floats | None) -> native.Scores:
        n, p = values.shape
        detector, level = self.detector, self.level
        if level is None and detector.level and detector.level_per_class:
            level = 1 - (1 - detector.level) / n
        settings: dict[str, Any] = detector.settings(level=level, seed=self.seed) | detector.sized(n, p)
        if p <= detector.quick_items:
            return detector.fit(values, weights, **settings)
        with _percentages(f"per cent of {detector.title}, whose work doubles with each column") as report:
            return detector.fit(values, weights, **settings, progress=report)


@contextmanager
def _percentages(text: str) -> Iterator[Callable[[int, int], None]]:
    with progress(100, even_steps=True) as shown:
        shown.working_on(text)
        yield lambda done, total: shown.advance(100 * done // total - shown.done)


def read_recipes(request: ScreenRequest) -> list[Recipe]:
    """Every method with every transform that the request names."""
    if request.level is not None and not 0.5 < request.level < 1:
        raise UsageError(f"--level is a probability between 0.5 and 1, such as 0.999, not {request.level:g}.")
    seeded_stream(request.seed)
    return [
        Recipe(
            detector=detector,
            transform=transform,
            level=request.level,
            seed=request.seed,
            unscaled=request.unscaled,
            zeros_missing=request.zeros_missing,
        )
        for detector in find_detectors(split_names(request.methods) or [DEFAULT_METHOD], MULTIVARIATE)
        for transform in _transforms(request.transforms)
    ]


def suited_to(survey: Survey, request: ScreenRequest) -> tuple[list[Recipe], list[str]]:
    """The recipes, and what to say of them. Untransformed, a third of a business survey is outliers."""
    recipes = read_recipes(request)
    if request.transforms or request.unscaled or not are_skewed_amounts(survey.values):
        return recipes, []
    said = "The items are skewed amounts, so their fourth root is taken. --transform none keeps them as they are."
    return [replace(recipe, transform="fourth-root") for recipe in recipes], [said]


def _transforms(given: Sequence[str]) -> list[str]:
    spellings = {text: [name] for text, name in _OTHER_SPELLINGS.items()}
    spellings |= {letters(name): [name] for name in TRANSFORMS} | {"all": list(TRANSFORMS)}
    chosen: list[str] = []
    for text in split_names(given):
        if letters(text) not in spellings:
            raise UsageError(
                f"There is no transform {text!r}.", f"Choose from {', '.join(TRANSFORMS)}, or all."
            )
        chosen += spellings[letters(text)]
    return list(dict.fromkeys(chosen)) or ["none"]
