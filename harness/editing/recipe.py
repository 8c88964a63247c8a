"""One way of looking for outliers: a detector, a transform and their settings."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import native
from harness._support.progress import progress
from harness.detectors import DEFAULT_METHOD, MULTIVARIATE, WIDE_METHOD, Detector, find_detectors, letters
from harness.editing.calibration import LEVEL
from harness.editing.request import ScreenRequest, split_names
from harness.editing.scales import NONE, ROBUST, SCALES
from harness.errors import UsageError
from native.numerics.arrays import Floats
from native.rstream import seeded_stream

_TITLES = {NONE: "no transform", ROBUST: "robust power"}
_OTHER_SPELLINGS = {"squareroot": "sqrt", "root4": "fourth-root", "4throot": "fourth-root"}


@dataclass(frozen=True, kw_only=True)
class Recipe:
    detector: Detector = MULTIVARIATE[DEFAULT_METHOD]
    transform: str = ROBUST
    level: float | None = None
    seed: int = 1
    unscaled: bool = False
    zeros_missing: bool = False
    substitute: Detector | None = None  # takes over where the detector would be slow

    @property
    def method(self) -> str:
        return self.detector.name

    @property
    def title(self) -> str:
        return f"{self.detector.title}, {_TITLES.get(self.transform, self.transform)}"

    @property
    def row_level(self) -> float:
        return self.level or LEVEL

    @property
    def level_text(self) -> str:
        return f"{self.row_level:.10g}"

    def fit(self, values: Floats, weights: Floats | None) -> native.Scores:
        """The detector's own result. A calibrated one runs the same at every level."""
        n, p = values.shape
        detector = self.detector
        level = self.row_level if detector.calibration is None and detector.level else None
        settings: dict[str, Any] = detector.sized(n, p) | detector.settings(level=level, seed=self.seed)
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
            substitute=None if request.methods else MULTIVARIATE[WIDE_METHOD],
        )
        for detector in find_detectors(split_names(request.methods) or [DEFAULT_METHOD], MULTIVARIATE)
        for transform in _transforms(request.transforms) or [NONE if request.unscaled else ROBUST]
    ]


def _transforms(given: Sequence[str]) -> list[str]:
    spellings = {text: [name] for text, name in _OTHER_SPELLINGS.items()}
    spellings |= {letters(name): [name] for name in SCALES} | {"all": list(SCALES)}
    chosen: list[str] = []
    for text in split_names(given):
        if letters(text) not in spellings:
            raise UsageError(f"There is no transform {text!r}.", f"Choose from {', '.join(SCALES)}, or all.")
        chosen += spellings[letters(text)]
    return list(dict.fromkeys(chosen))
