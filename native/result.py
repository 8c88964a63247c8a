"""What every detector returns."""

from collections.abc import Mapping
from dataclasses import dataclass

from numpy import ndarray  # by name: a look-up in numpy for each field would slow small fits

from native.numerics.arrays import Booleans, Floats


@dataclass(frozen=True, kw_only=True, eq=False)
class Scores:
    """Scores and flags. Per-row fields have one entry per input row, in input order."""

    squared_distances: Floats  # (n,), NaN where a row was not scored
    cutoff: float  # on the scale of squared_distances
    outliers: Booleans  # (n,), False where a row was not scored
    scored: Booleans  # (n,)
    settings: Mapping[str, object]  # the arguments used, defaults filled in
    notes: tuple[str, ...] = ()  # what a reader of the flags must know, such as an exact fit

    def __post_init__(self) -> None:
        for value in self.__dict__.values():
            if type(value) is ndarray:
                value.setflags(False)  # type: ignore[misc]  # `write=` takes three times as long

    def __setstate__(self, state: dict[str, object]) -> None:
        # Arrays come out of a pickle or a deep copy writable.
        self.__dict__.update(state)
        self.__post_init__()


@dataclass(frozen=True, kw_only=True, eq=False)
class Detection(Scores):
    """Scores that are distances from a location, under a scatter matrix."""

    location: Floats  # (p,)
    scatter: Floats  # (p, p)
