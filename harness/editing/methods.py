"""The four detectors as editing uses them, and the options that choose among them."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import native
from harness.commands.options import split_commas
from harness.editing.survey import Survey
from harness.errors import UsageError
from native.methods.transforms import TRANSFORMS, are_skewed_amounts
from native.numerics.arrays import Floats
from native.rstream import seeded_stream


@dataclass(frozen=True)
class Method:
    title: str
    level: float
    # On smaller classes of clean normal data, the method fails or flags far more than its level allows.
    rows_per_item: int
    least_rows: int

    def rows_needed(self, items: int) -> int:
        return max(self.least_rows, self.rows_per_item * items + 2)


METHODS = {
    "msd": Method("MSD", 0.999, 3, 10),
    "bacon": Method("BACON", 0.99, 3, 10),
    "mcd": Method("MCD", 0.975, 10, 20),
    "nnve": Method("NNVE", 0.999, 5, 25),
}
_OTHER_SPELLINGS = {"squareroot": "sqrt", "root4": "fourth-root", "4throot": "fourth-root", "fastmcd": "mcd"}
QUICK_MSD_ITEMS = 16
_LEAST_START = 10  # from fewer rows, as with one column, BACON often stalls


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """One way of looking for outliers."""

    method: str = "msd"
    transform: str = "none"
    level: float | None = None
    seed: int = 1
    unscaled: bool = False
    zeros_missing: bool = False

    @property
    def title(self) -> str:
        return (
            f"{METHODS[self.method].title}, {'no transform' if self.transform == 'none' else self.transform}"
        )

    @property
    def level_text(self) -> str:
        if self.level is None and self.method == "bacon":
            return "1 − 0.01/n"
        return f"{self.level or METHODS[self.method].level:.10g}"

    @property
    def takes_gaps(self) -> bool:
        return self.method == "bacon"

    def fit(self, values: Floats, weights: Floats | None) -> native.Detection:
        n, p = values.shape
        level = self.level or METHODS[self.method].level
        if self.method == "bacon":
            alpha = (1 - level) / (n if self.level is None else 1)
            start_factor = max(3, min(_LEAST_START, n // 2) / p)
            return native.bacon(values, weights=weights, alpha=alpha, start_factor=start_factor)
        if self.method == "nnve":
            return native.nnve(values, level=level)
        if self.method == "mcd":
            return native.mcd(values, seed=self.seed, level=level)
        with _progress_of_bases(p) as shown:
            return native.msd(values, seed=self.seed, level=level, progress=shown)


@contextmanager
def _progress_of_bases(items: int) -> Iterator[Callable[[int, int], None] | None]:
    if items <= QUICK_MSD_ITEMS:
        yield None
        return
    from harness._support.progress import progress

    with progress(100, even_steps=True) as shown:

        def report(done: int, total: int) -> None:
            shown.advance(100 * done // total - shown.done)
            shown.working_on(f"per cent of MSD's {total:,} bases")

        yield report


def read_recipes(options: Mapping[str, Any]) -> list[Recipe]:
    """Every method with every transform that the options name."""
    if options["level"] is not None and not 0.5 < options["level"] < 1:
        raise UsageError(
            f"--level is a probability between 0.5 and 1, such as 0.999, not {options['level']:g}."
        )
    seeded_stream(options["seed"])
    shared = {name: options[name] for name in ("level", "seed", "unscaled", "zeros_missing")}
    return [
        Recipe(method=method, transform=transform, **shared)
        for method in _choices("--method", options["methods"], METHODS)
        for transform in _choices("--transform", options["transforms"], TRANSFORMS)
    ]


def suited_to(survey: Survey, recipes: list[Recipe], options: Mapping[str, Any]) -> list[Recipe]:
    """Untransformed, every method calls a third of an ordinary business survey outliers."""
    if options["transforms"] or options["unscaled"] or not are_skewed_amounts(survey.values):
        return recipes
    print(
        "The items are skewed amounts, so their fourth root is taken. --transform none keeps them as they are."
    )
    return [replace(recipe, transform="fourth-root") for recipe in recipes]


def _choices(option: str, given: Sequence[str] | None, known: Collection[str]) -> list[str]:
    """The first known name is the default."""
    spellings = _OTHER_SPELLINGS | {_letters(name): name for name in known}
    chosen: list[str] = []
    for text in split_commas(given):
        if (name := spellings.get(_letters(text), "")) not in known and _letters(text) != "all":
            raise UsageError(f"{option} does not know {text!r}. Choose from {', '.join(known)}, or all.")
        chosen += [name] if name else known
    return list(dict.fromkeys(chosen)) or [next(iter(known))]


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))
