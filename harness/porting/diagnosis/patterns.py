"""Causes that show in any two results.

A pattern is named only if it turns Python's entries into R's, all of them, and chance is ruled out.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from harness._support.wording import counted
from harness.catalogue.quantities import TOLERANCE
from harness.porting.diagnosis.edits.applying import UNCHANGED
from harness.porting.diagnosis.factors import scale_factors
from harness.porting.diagnosis.quantiles import METHODS, describe, quantiles
from harness.porting.diagnosis.results import Finding
from harness.porting.diagnosis.subject import Subject, agreeing, misfits
from harness.porting.values.entries import LARGEST_NOISE
from harness.porting.values.tree import Array, Group, Node, as_array
from native.numerics.arrays import Booleans, Floats

_MOST_QUANTITIES = 12
_LEVELS = np.array([0.01, 0.025, 0.05, 0.1, 0.2, 0.25, 0.5, 0.75, 0.8, 0.9, 0.95, 0.975, 0.99])
_LEAST_HALVES = 12  # so many would all fall on the even side by chance once in 4,096 times
_LEAST_BITS = 8.0  # of evidence: eight flags that fall into place, or two counts that were far apart
_FEW_ROWS = 12  # so few stand in many a relation: with two, a wrong factor of a half is (n − 1) / n
_SAMPLES = 4  # on one of which a relation must show again
_LEAST_KEPT_DIGITS = 2.5  # 0.25 is what many a number near it rounds to, and 3.17 is not
_LEAST_LOST = 0.01  # of the last digit kept. Less is more likely an iteration's tolerance
_FIVE_DIGITS = 1e-5
_NOISE = 16 * np.finfo(np.float64).eps


@dataclass(frozen=True)
class Parted:
    """One quantity in which the two sides differ."""

    name: str
    python: Array
    r: Array
    tolerance: float
    subject: Subject

    def misfits(self, values: Any) -> Booleans:
        """Where `values`, of R's shape, part from R's."""
        missing = values == "" if values.dtype == object else np.isnan(values)
        return misfits(replace(self.r, values=values, missing=missing), self.r, self.tolerance)

    def gives_r(self, values: Any) -> bool:
        return values.shape == self.r.values.shape and not self.misfits(values).any()

    @cached_property
    def differing(self) -> tuple[Floats, Floats]:
        """The entries that part: Python's and R's."""
        where = self.misfits(self.python.values)
        return self.python.values[where], self.r.values[where]

    @cached_property
    def are_numbers(self) -> bool:
        return self.python.values.shape == self.r.values.shape and all(
            side.kind == "number" and side.values.dtype.kind == "f" for side in (self.python, self.r)
        )

    @cached_property
    def is_telling(self) -> bool:
        """Whether the entries differ by so much, in their last digit, that no pattern would mend them by chance."""
        if self.python.values.shape != self.r.values.shape:
            return True
        python, r = (side[:100] for side in self.differing)
        if r.dtype.kind != "f":
            return len(r) >= _LEAST_BITS or len(np.unique(self.r.values)) == self.r.values.size
        both = np.nan_to_num([python, r], posinf=0, neginf=0)
        decimals = next((count for count in range(9) if np.allclose(both.round(count), both, 1e-14, 0)), 15)
        gaps = np.nan_to_num(np.abs(python - r) * 10.0**decimals, nan=1)
        return bool(np.log2(1 + gaps).sum() >= _LEAST_BITS)


type _Pattern = Callable[[Parted], Finding | None]


def find_patterns(subject: Subject, explained: set[str]) -> Iterator[Finding]:
    for name in [name for name in subject.judgement.sides if name not in explained][:_MOST_QUANTITIES]:
        if (parted := _parted(subject, name)) and (finding := next(filter(None, _findings(parted)), None)):
            yield finding


def _findings(parted: Parted) -> Iterator[Finding | None]:
    if parted.are_numbers:
        yield _noise(parted)
        yield _halves(parted)
        for relation in (_from_zero, _known_factor, _square_root, _quantiles_by_hand, _fewer_digits):
            if (finding := relation(parted)) and _is_no_accident(relation, parted):
                yield finding
        yield _signs(parted)
    if parted.is_telling:
        yield _transposition(parted)
    yield _gaps(parted)
    if parted.is_telling:
        yield _order(parted)


def _parted(subject: Subject, name: str) -> Parted | None:
    """The two sides of a quantity, if they are arrays of one kind whose entries differ."""
    python, r = map(_array, subject.judgement.sides.get(name, (None, None)))
    if python is None or r is None or (python.values.dtype == object) != (r.values.dtype == object):
        return None
    tolerance = next(quantity.tolerance for quantity in subject.judgement.quantities if quantity.name == name)
    parted = Parted(name, python, r, max(tolerance, TOLERANCE), subject)
    return None if parted.gives_r(python.values) else parted


def _is_no_accident(relation: _Pattern, parted: Parted) -> bool:
    """Whether a relation shows on a sample of the rows too. Without R, whether the numbers alone tell."""
    subject = parted.subject
    if subject.rerun_both is None or subject.rows < _FEW_ROWS:
        is_contradicted = subject.rows < _FEW_ROWS and any(
            parted.name in agreeing(call(UNCHANGED)) for call in subject.other_calls[-_SAMPLES:]
        )
        return parted.is_telling and not is_contradicted
    for sample in map(subject.sample, range(_SAMPLES)):
        if (again := _parted(sample, parted.name)) and again.are_numbers and relation(again):
            return True
    return False


def _array(node: Node) -> Array | None:
    node = as_array(node) if isinstance(node, Group) else node
    return node if isinstance(node, Array) and node.values.size else None


def _transposition(parted: Parted) -> Finding | None:
    python, r, name = parted.python.values, parted.r.values, parted.name
    if python.ndim == 2 and parted.gives_r(python.T):
        return Finding("transposition", f"Python's {name} is the transpose of R's.")
    if python.shape != r.shape:
        return None
    rows = parted.subject.rows
    # A vector may be the table's cells in one line. Several vectors that move together are a frame's rows.
    if r.ndim == 1 and rows and r.size % rows == 0 and len(parted.subject.judgement.sides) == 1:
        python = python.reshape(rows, -1).ravel(order="F")
    if parted.gives_r(python.reshape(-1).reshape(r.shape, order="F")):
        return Finding(
            "transposition", f"Python's {name} runs row by row, and R's column by column (order=\"F\")."
        )
    return None


def _order(parted: Parted) -> Finding | None:
    python, r, name = parted.python.values, parted.r.values, parted.name
    if python.shape != r.shape or len(r) < 2:
        return None
    if len(r) == parted.subject.rows:
        for column in (column for column in parted.subject.numbers if len(column) == len(r)):
            for order in (np.argsort(column, kind="stable"), np.argsort(-column, kind="stable")):
                for side, values in (("Python", python[np.argsort(order)]), ("R", python[order])):
                    if parted.gives_r(values):
                        text = f"{side}'s {name} is in the order of one of the columns, sorted"
                        return Finding("reordered rows", f"{text}; the other side keeps the input's order.")
    if r.ndim > 1:
        return _rows_in_other_order(parted)
    # Flags that are merely as many are no permutation, and any two sets of ranks are one.
    distinct = np.unique(r)
    are_ranks = r.dtype != object and np.array_equal(distinct, np.arange(1, len(r) + 1))
    if len(distinct) < min(len(r), max(3, len(r) // 10)) or parted.r.kind == "logical" or are_ranks:
        return None
    if not parted.gives_r(np.sort(python)[np.argsort(np.argsort(r, kind="stable"))]):
        return None
    text = f"Both sides have the same entries in {name}, in a different order"
    for side, values in (("Python", python), ("R", r)):
        if (values[1:] >= values[:-1]).all():
            text += f", which in {side} is rising"
    return Finding("reordered rows", f"{text}. If they are a frame's rows, `keys` in the mapping pairs them.")


def _rows_in_other_order(parted: Parted) -> Finding | None:
    python, r = parted.python.values, parted.r.values
    for axis, what in enumerate(("rows", "columns") if r.ndim == 2 and r.dtype != object else ()):
        python_order, r_order = (np.argsort(side.sum(axis=1 - axis), kind="stable") for side in (python, r))
        if parted.gives_r(python.take(python_order[np.argsort(r_order)], axis)):
            return Finding(
                "reordered rows", f"Both sides have the same {what} in {parted.name}, in a different order."
            )
    return None


def _gaps(parted: Parted) -> Finding | None:
    python, r, name = parted.python.values, parted.r.values, parted.name
    for gap in parted.subject.gaps:
        rows = f"the {counted(int(gap.sum()), 'row')} with a missing value"
        if len(python) == len(gap) and parted.gives_r(python[~gap]):
            return Finding("missing values", f"R's {name} leaves out {rows}, and Python's does not.")
        if len(r) != len(gap) or python.shape[1:] != r.shape[1:]:
            continue
        filled = r.copy()
        if len(python) == (~gap).sum():
            filled[~gap] = python
            text = f"Python's {name} leaves out {rows}, and R's does not."
        elif len(python) == len(r) and (parted.python.missing[gap].all() or parted.r.missing[gap].all()):
            filled[~gap] = python[~gap]
            side, other = ("R", "Python") if parted.r.missing[gap].all() else ("Python", "R")
            text = f"In {rows}, {side}'s {name} is missing, and {other}'s is not. All other rows agree."
        else:
            continue
        if parted.gives_r(filled):
            return Finding("missing values", text)
    return None


def _noise(parted: Parted) -> Finding | None:
    python, r = parted.differing
    sizes = [np.abs(values[np.isfinite(values)]) for values in (parted.r.values, *parted.subject.numbers)]
    largest = float(np.maximum(np.abs(python), np.abs(r)).max())
    if not largest <= min(_NOISE * max(1, *(part.sum() for part in sizes)), LARGEST_NOISE):
        return None
    is_one_rounding = largest <= _NOISE * max(part.max(initial=1) for part in sizes)
    if not ((is_one_rounding and ((python == 0) | (r == 0)).all()) or _moves_with_the_order(parted)):
        return None
    # A power of ten tells nothing of the data.
    bound = f"1e{int(np.ceil(np.log10(largest))) + 1}"
    path = _path(parted.name)
    line = f'absolute = {{ "{path}" = {bound} }}' if path else f"absolute = {bound}"
    text = f"Where they differ, {parted.name} is zero but for rounding on both sides."
    return Finding("rounding noise", f"{text} To accept that, put `{line}` in the mapping.")


def _path(name: str) -> str:
    """Spell a quantity as a mapping does. The whole result has no path."""
    return re.sub(r"\[(\d+)\]", r".\1", name.removeprefix("result")).lstrip(".")


def solver_tolerance(subject: Subject) -> Iterator[Finding]:
    """Tell results whose decimals differ throughout, but only after the fifth digit."""
    bounds = {}
    for quantity in (quantity for quantity in subject.judgement.quantities if not quantity.agrees):
        parted = _parted(subject, quantity.name)
        if not (parted and parted.are_numbers and quantity.relative and quantity.relative < _FIVE_DIGITS):
            return
        _, r = parted.differing
        if 4 * len(r) < parted.r.values.size or not (r % 1).any():
            return
        bounds[_path(quantity.name) or "*"] = int(np.ceil(np.log10(2 * quantity.relative)))
    if bounds:
        line = ", ".join(f'"{path}" = 1e{power}' for path, power in bounds.items())
        text = "The two sides agree to five digits or more, which looks like a solver's tolerance."
        yield Finding("tolerance", f"{text} To accept that, put `tolerances = {{ {line} }}` in the mapping.")


def _moves_with_the_order(parted: Parted) -> bool:
    """Whether the port's value changes with the order of the rows, as noise does and a tiny p-value does not."""
    rerun, before = parted.subject.rerun, np.sort(parted.python.values, axis=None)
    for seed in range(3) if rerun else ():
        assert rerun is not None
        found = rerun(np.random.default_rng(seed).permutation(parted.subject.rows), UNCHANGED).judgement
        if found.quantities and parted.name not in found.sides:
            return True
        after = _array(found.sides.get(parted.name, (None,))[0])
        if after and after.values.size == before.size:
            now = np.sort(after.values, axis=None)
            if not np.allclose(now, before, 1e-3, 0, equal_nan=True):
                return bool(np.allclose(now, before, 1e-3, LARGEST_NOISE, equal_nan=True))
    return False


def _from_zero(parted: Parted) -> Finding | None:
    distinct = np.unique(parted.python.values[~parted.python.missing])
    are_codes = len(distinct) > 2 and np.array_equal(distinct, np.arange(len(distinct)))
    if are_codes and parted.gives_r(parted.python.values + 1):
        return Finding(
            "rows from 0",
            f"Python's {parted.name} is counted from 0, and R's from 1. With 1 added they agree.",
        )
    return None


def _known_factor(parted: Parted) -> Finding | None:
    python, name = parted.python.values, parted.name
    differing_python, differing_r = parted.differing
    if not (differing_r % 1 > 0).any():  # a count that is one too low is (n − 1) / n of the right one
        return None
    for factor, meaning in scale_factors(parted.subject.sizes):
        if np.isclose(differing_python[0], factor * differing_r[0]) and parted.gives_r(python / factor):
            text = f"Python's {name} is {factor:.6f} times R's throughout, which comes of {meaning}."
            return Finding("constant ratio", text)
    ratios = python / parted.r.values
    for classes in parted.subject.classes if python.ndim == 1 else ():
        sizes = np.bincount(classes)
        for power in (1, -1, 2, -2):
            # The size of class that each ratio implies, if it is (m − 1) / m or its root.
            implied = np.rint(1 / (1 - ratios**power))
            fits = np.array_equal(np.sort(implied), np.sort(sizes)) or np.array_equal(implied, sizes[classes])
            if fits and parted.gives_r(python / (1 - 1 / implied) ** (1 / power)):
                text = f"In {name}, one side has the divisor n for n − 1 within each class."
                return Finding("divisor", text)
    return None


def _square_root(parted: Parted) -> Finding | None:
    python = parted.python.values
    for values, relation in ((python**2, "square root"), (np.sqrt(python), "square")):
        if parted.gives_r(values):
            text = f"Python's {parted.name} is the {relation} of R's."
            if parted.name in ("squared_distances", "cutoff"):
                text += ' If that is intended, set distances = "root" for that side in the mapping.'
            return Finding("square root", text)
    return None


def _halves(parted: Parted) -> Finding | None:
    python, r = parted.differing
    unit = 10.0 ** np.rint(np.log10(abs(python[0] - r[0])))
    python_units, r_units = np.rint(python / unit), np.rint(r / unit)
    are_rounded = np.allclose([python_units * unit, r_units * unit], [python, r], 1e-12, 0)
    if not are_rounded or (abs(python_units - r_units) != 1).any():
        return None
    where, halves = parted.misfits(parted.python.values).ravel(), (python + r) / 2

    def is_rounded_from(column: Floats) -> bool:
        """Whether all entries are this column's, or a multiple such as its thousands, rounded."""
        exact = column * (halves[0] / column[where][0] if len(set(r)) > 2 else 1)
        are_near = not (np.abs(exact - parted.r.values.ravel()) > unit * 0.500001).any()
        return are_near and np.allclose(exact[where], halves, 1e-12, 0)

    # Rounding to even against rounding up: wherever they part, the lower one is even.
    follows_parity = any(
        (even % 2 == 0).all() and ((even < other).all() or (np.abs(even) < np.abs(other)).all())
        for even, other in ((python_units, r_units), (r_units, python_units))
    )
    if any(is_rounded_from(column) for column in parted.subject.numbers if column.size == where.size) or (
        follows_parity and len(np.unique(r)) >= _LEAST_HALVES and not where.all()
    ):
        text = f"The two sides round a half differently, in {counted(len(r), 'place')} of {parted.name}"
        return Finding("rounding of halves", f"{text}. All other entries agree.")
    return None


def _fewer_digits(parted: Parted) -> Finding | None:
    python, r, name = parted.python.values, parted.r.values, parted.name
    single = python.astype(np.float32)
    fills_single = np.array_equal(python, single, equal_nan=True) and (single.view(np.uint32) & 0xFF).any()
    if fills_single and (python % 1 > 0).any() and np.allclose(python, r, rtol=2e-7, atol=0, equal_nan=True):
        return Finding("rounding", f"Python's {name} is R's in single precision.")
    for side, short, long in (("Python", python, r), ("R", r, python)):
        for digits in range(9):
            if np.allclose(short, np.round(long, digits), rtol=1e-14, atol=0, equal_nan=True):
                if _look_rounded(short[short != long], long[short != long], digits, r.size):
                    text = (
                        f"{side} rounds {name} to {counted(digits, 'decimal')}, and the other side does not."
                    )
                    return Finding("rounding", text)
                break
    return None


def _look_rounded(short: Floats, long: Floats, digits: int, entries: int) -> bool:
    """Whether the entries that differ do so as rounding makes them. Any small error vanishes when rounded."""
    present = np.isfinite(long)
    lost = np.unique(np.round((long - short)[present] * 10.0**digits, 6))  # between -0.5 and 0.5
    if len(lost) >= _LEAST_BITS:
        return bool(lost.min() < -0.1 and lost.max() > 0.1)
    # With few entries, most must differ, each in its own way, in numbers that keep several digits.
    if 2 * len(lost) <= entries or digits + len(lost) <= 2:
        return False
    kept_digits = np.log10(1 + np.abs(np.unique(short[present])) * 10.0**digits).sum()
    return bool(kept_digits >= _LEAST_KEPT_DIGITS and np.abs(lost).max() > _LEAST_LOST)


def _signs(parted: Parted) -> Finding | None:
    python, r = parted.python.values, parted.r.values
    if r.ndim == 2 and len(r) > 1 and np.allclose(r.T[:9] @ r[:, :9], np.eye(min(r.shape[1], 9))):
        for order, also in ((slice(None), ""), (slice(None, None, -1), " and their order")):
            if parted.gives_r(python[:, order] * np.sign((python[:, order] * r).sum(axis=0))):
                return Finding(
                    "eigenvector signs", f"The columns of {parted.name} differ only in their signs{also}."
                )
    return None


def _quantiles_by_hand(parted: Parted) -> Finding | None:
    """Two types of one quantile of a column. Any order statistic is some quantile, so one side must lie between two."""
    python, r = parted.differing
    for column in parted.subject.numbers if len(r) <= len(_LEVELS) else ():
        ordered = np.sort(column[np.isfinite(column)])
        if 2 * len(np.unique(ordered)) <= max(len(ordered), 4) or np.isin([*python, *r], ordered).all():
            continue
        figures = {kind: _figures(ordered, kind) for kind in METHODS}
        python_hits, r_hits = (
            {kind: np.isclose(found, side[:, None], 1e-12, 0) for kind, found in figures.items()}
            for side in (python, r)
        )
        for python_kind, r_kind in ((a, b) for b in METHODS for a in METHODS):
            if (python_hits[python_kind] & r_hits[r_kind]).any(axis=1).all():
                return Finding(
                    "quantile definition",
                    f"{describe(python_kind, r_kind)} So worked out, they give each side's {parted.name}.",
                )
    return None


def _figures(ordered: Floats, kind: str) -> Floats:
    found = quantiles(ordered, _LEVELS, kind)
    low, high = found[np.isin(_LEVELS, (0.25, 0.75))]
    reach = np.array([1.5, 3.0]) * (high - low)
    return np.concatenate([found, [high - low], low - reach, high + reach])
