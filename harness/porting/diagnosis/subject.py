"""What a diagnosis has to go on: a judgement, the call's arguments, and a way to run the port again."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Protocol

import numpy as np

from harness.catalogue.quantities import TOLERANCE
from harness.porting.diagnosis.edits.applying import UNCHANGED, Change
from harness.porting.diagnosis.edits.source import Source
from harness.porting.diagnosis.results import Finding, Line
from harness.porting.values.entries import Allowance, entry_errors
from harness.porting.values.tree import Array, Group, Node, as_tree
from harness.porting.verdicts import Judgement, Verdict
from native.numerics.arrays import Booleans, Floats, Integers
from rbridge.values import List, Value, Vector, data_frame, text
from rbridge.whole.steps import Step

type Arguments = Mapping[str, Value]

_SAMPLED_SHARE = 0.85  # of the rows: enough to keep the classes, and to change n and every figure
_MOST_COLUMNS = 50  # that are searched for a pattern
_MOST_CLASSES = 10_000


@dataclass(frozen=True)
class Rerun:
    judgement: Judgement
    sources: Sequence[Source] = ()  # of a survey
    steps: Sequence[Step] = ()  # of a watched run


class Watch(Protocol):
    """Sets the port's statements beside R's, on some of the rows (None is all)."""

    def strays(self, rows: Integers | None, change: Change) -> Mapping[Line, Collection[tuple[str, int]]]:
        """Give the lines that leave a variable unlike R's of that name, each with the files and lines that use it."""

    def likely_lines(
        self, rows: Integers | None, change: Change, fields: Sequence[str]
    ) -> Iterator[Finding]: ...

    def close(self) -> None: ...


@dataclass(frozen=True, kw_only=True)
class Context:
    """What is known of the two sides' code."""

    entry: str = ""  # the call or name of the port
    r_source: str = ""  # as far as R's call can reach it
    columns: Sequence[str] = ()
    is_safe_to_vary: bool = False  # by the mapping's word, whatever the code names


@dataclass(frozen=True)
class Subject:
    judgement: Judgement
    arguments: Arguments
    # The port on some of the rows (None is all), against R's result for all of them.
    rerun: Callable[[Integers | None, Change], Rerun] | None = None
    # The port against R, both on some of the rows. Only where R is at hand.
    rerun_both: Callable[[Integers, Change], Judgement] | None = None
    # Each runs the port on another call whose result in R is known.
    other_calls: Sequence[Callable[[Change], Judgement]] = ()
    context: Context = Context()
    watch: Watch | None = None

    @cached_property
    def rows(self) -> int:
        return max((len(array.values) for array in self._arrays), default=0)

    @cached_property
    def numbers(self) -> list[Floats]:
        """The numeric vectors among the arguments, and the columns of their matrices and frames."""
        found = [column.values for column in self._columns if column.kind == "number"]
        return [values for values in found if values.dtype.kind == "f"][:_MOST_COLUMNS]

    @cached_property
    def gaps(self) -> list[Booleans]:
        """The rows that lack any value; then those that lack each column's."""
        found = [c.missing for c in self._columns if len(c.missing) == self.rows and c.missing.any()]
        return [np.logical_or.reduce(found), *found[:_MOST_COLUMNS]] if len(found) > 1 else found

    @cached_property
    def sizes(self) -> set[int]:
        """The values that a formula may mean by n."""
        present = {int((~column.missing).sum()) for column in self._columns}
        cells = {int((~array.missing).sum()) for array in self._arrays}
        return {self.rows, *present, *cells, *(int((~gap).sum()) for gap in self.gaps)} - {0, 1}

    @cached_property
    def classes(self) -> list[Integers]:
        """For each column that could divide the rows into classes, the number of each row's class."""
        import pandas as pd

        codes = (pd.factorize(c.values, use_na_sentinel=False)[0] for c in self._columns[:_MOST_COLUMNS])
        return [found for found in codes if 0 < found.max() < min(len(found) // 2, _MOST_CLASSES)]

    @cached_property
    def sample(self) -> Callable[[int], "Subject"]:
        """Gives both sides' results on most of the rows, chosen by a seed. Each sample is run only once."""
        return cache(self._sample)

    def _sample(self, seed: int) -> "Subject":
        assert self.rerun_both is not None
        rows = np.sort(np.random.default_rng(seed).permutation(self.rows)[: int(_SAMPLED_SHARE * self.rows)])
        return Subject(self.rerun_both(rows, UNCHANGED), take_rows(self.arguments, rows, self.rows))

    @cached_property
    def _arrays(self) -> list[Array]:
        return [array for value in self.arguments.values() for array in _leaves(as_tree(value))]

    @cached_property
    def _columns(self) -> list[Array]:
        return [
            Array(array.kind, values, missing, (None,))
            for array in self._arrays
            for values, missing in zip(_by_column(array.values), _by_column(array.missing), strict=True)
        ]


def parted(judgement: Judgement) -> set[str]:
    return {quantity.name for quantity in judgement.quantities if not quantity.agrees}


def agreeing(judgement: Judgement) -> set[str]:
    return {quantity.name for quantity in judgement.quantities if quantity.agrees}


def agrees(judgement: Judgement) -> bool:
    """Whether values were compared, and all agree. Two errors or two missing results do not."""
    is_open = judgement.verdict is Verdict.DIFFERS or judgement.has_no_evidence
    return bool(judgement.quantities) and not is_open and not parted(judgement)


def misfits(python: Array, r: Array, tolerance: float = TOLERANCE) -> Booleans:
    """Where two arrays of one shape differ."""
    errors, allowed = entry_errors(python, r, Allowance(tolerance))
    return errors > allowed


def is_missing_in_r(python: Node, r: Node) -> bool:
    """Whether R has no value wherever the two differ."""
    if not isinstance(r, Array):
        return False
    if not isinstance(python, Array) or python.values.shape != r.values.shape:
        return bool(r.missing.all())
    return not misfits(python, r)[~r.missing].any() and bool(r.missing.any())


def take_rows(arguments: Arguments, rows: Integers, count: int) -> dict[str, Value]:
    """Those `rows` of every vector, matrix and frame that has `count` of them."""
    return {name: _take(value, rows, count) for name, value in arguments.items()}


def _take(value: Value, rows: Integers, count: int) -> Value:
    if isinstance(value, List) and value.is_frame and value.row_count == count:
        names = value.row_names and tuple(value.row_names[row] for row in rows.tolist())
        return data_frame(value.names or (), (_take(v, rows, count) for v in value.items), names or len(rows))
    if isinstance(value, List) and not value.is_frame:
        return replace(value, items=tuple(_take(item, rows, count) for item in value.items))
    if not isinstance(value, Vector) or (shape := value.dim or (len(value),))[0] != count:
        return value
    attributes = dict(value.attributes)
    if isinstance(dim := attributes.get("dim"), Vector):
        attributes["dim"] = replace(dim, data=np.array([len(rows), *shape[1:]], dim.data.dtype))
    if isinstance(dimnames := attributes.get("dimnames"), List):
        first, *others = dimnames.items
        attributes["dimnames"] = replace(dimnames, items=(_take(first, rows, count), *others))
    elif value.names:
        attributes["names"] = text(*(value.names[row] for row in rows.tolist()))
    data, missing = (part.reshape(-1, count)[:, rows].ravel() for part in (value.data, value.missing))
    return Vector(value.kind, data, missing, attributes=attributes)


def _by_column(values: np.ndarray) -> np.ndarray:
    return values.reshape(len(values), -1).T


def _leaves(node: Node) -> Iterator[Array]:
    if isinstance(node, Array) and node.values.size:
        yield node
    elif isinstance(node, Group):
        for item in node.items:
            yield from _leaves(item)
