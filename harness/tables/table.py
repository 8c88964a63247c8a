"""A table as its file holds it, with its columns on demand as numbers or as text."""

import difflib
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from numpy.typing import NDArray

from harness.errors import UsageError
from harness.tables.cells import as_text
from harness.tables.numerals import Numerals, is_numeral, read_numerals, shown_decimal_mark
from harness.tables.options import ReadOptions


@dataclass(frozen=True, kw_only=True, eq=False)
class Table:
    path: Path
    cells: pd.DataFrame  # every record, in order, as typed or stored
    row_numbers: NDArray[np.int64]  # the file's own line or row of each record
    options: ReadOptions = field(default_factory=ReadOptions)
    separator: str | None = None  # of a text file
    value_labels: Mapping[str, Mapping[float, str]] = field(default_factory=dict)
    notes: tuple[str, ...] = ()  # what the reader chose or passed over
    frame: pd.DataFrame | None = None  # the caller's own, where the table is not from a file

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def names(self) -> list[str]:
        return list(self.cells.columns)

    @property
    def name(self) -> str:
        """What reports call the table: its file's name, without the folder."""
        return self.path.name

    @property
    def file(self) -> Path | None:
        return self.path if self.frame is None else None

    def row_names(self, rows: Sequence[int] | NDArray[np.integer]) -> list[str]:
        """What messages call the records at these positions: "row 7", or "row 'Oslo'" by a frame's index."""
        positions = np.asarray(rows, dtype=np.intp)
        numbers = self.row_numbers[positions].tolist()
        if self.frame is None or np.array_equal(self.frame.index, self.row_numbers):
            return [f"row {number}" for number in numbers]
        labels = [f"row {str(label)!r}" for label in self.frame.index[positions]]
        if self.frame.index.is_unique:
            return labels
        return [f"{label} at position {number}" for label, number in zip(labels, numbers, strict=True)]

    def error(self, row: int, column: str, fault: str, remedy: str) -> UsageError:
        """An error about one cell. `row` is a position, and `fault` completes "column 'sales' ..."."""
        cause = f"{self.path}, {self.row_names([row])[0]}: column {column!r} {fault}."
        return UsageError(cause, remedy, column=column, row=int(self.row_numbers[row]))

    def typed_frame(self) -> pd.DataFrame:
        """A new data frame of the whole table, with numbers as numbers and missing cells as missing."""
        if self.frame is not None:
            return self.frame.copy()
        frame = self.cells.copy()
        for name, column in frame.items():
            if column.dtype.kind == "O" and not isinstance(column.dtype, pd.CategoricalDtype):
                numerals = self.numerals(column, self.options.missing)
                if not (numerals.stray | numerals.ambiguous).any():
                    frame[name] = numerals.values
        return frame

    def has(self, name: str) -> bool:
        return _folded(name) in map(_folded, self.names)

    @cached_property
    def decimal(self) -> str | None:
        """The decimal mark of typed numbers, or None where neither the user nor the file tells."""
        return self.options.decimal or shown_decimal_mark(
            column for _, column in self.cells.head(5000).items()
        )

    def find(self, name: str) -> str:
        """The column that the user means, whatever its letter case or padding."""
        return find_name(name, self.names, kind="column", path=self.path)

    def text(self, name: str) -> list[str]:
        """A column of identifiers or classes as typed, without padding. An empty cell is ''."""
        texts: list[str] = pc.utf8_trim_whitespace(as_text(self.cells[self.find(name)])).to_pylist()
        return texts

    def numbers(self, name: str) -> NDArray[np.float64]:
        """A column of numbers, with NaN for missing. Any other cell is an error."""
        name = self.find(name)
        return self.require_numbers(name, self.numerals(self.cells[name], self.options.missing))

    def numerals(self, column: pd.Series, missing: Sequence[str] = ()) -> Numerals:
        """Read cells by this table's way of typing numbers."""
        likely = self.decimal
        # Between commas, a point is a decimal point. A quoted "1,234" could still be either.
        if self.separator == "," and likely != ".":
            has_commas = pc.any(pc.match_substring(as_text(column), ",")).as_py()
            if not has_commas:
                likely = None if likely else "."  # decimal commas elsewhere cast doubt on the point
        return read_numerals(column, decimal=self.options.decimal, likely=likely, missing=missing)

    def require_numbers(self, name: str, numerals: Numerals) -> NDArray[np.float64]:
        if numerals.ambiguous.any():
            place, _ = self._first(name, numerals.ambiguous)
            raise UsageError(
                f"{place}, where the mark could be for decimals or for thousands. "
                "Give the decimal mark: --decimal . or --decimal ,"
            )
        if numerals.stray.any():
            place, text = self._first(name, numerals.stray)
            others = numerals.stray.sum() - 1
            more = f" (nor are {others:,} more of its cells)" if others else ""
            if is_numeral(text) and ("." in text or "," in text):
                raise UsageError(
                    f"{place}, which does not fit the column's decimal mark. "
                    "Correct the cell, or give the right mark with --decimal."
                )
            raise UsageError(
                f"{place}, which is not a finite number{more}. Correct it, pass it to --missing if it "
                "means missing, or choose other columns with --columns."
            )
        return numerals.values

    def _first(self, name: str, faulty: NDArray[np.bool_]) -> tuple[str, str]:
        row = int(faulty.argmax())
        text = as_text(self.cells[name].iloc[row : row + 1])[0].as_py().strip()
        return f"{self.path}, row {self.row_numbers[row]}: column {name!r} holds {text[:60]!r}", text


def find_name(wanted: str, names: Sequence[str], *, kind: str, path: Path) -> str:
    if wanted.strip() in names:
        return wanted.strip()
    same = [name for name in names if _folded(name) == _folded(wanted)]
    if len(same) == 1:
        return same[0]
    if same:
        raise UsageError(f"In {path}, the {kind} {wanted!r} could be {listed(same)}. Type it exactly.")
    by_folded = {_folded(name): name for name in names}
    near = [by_folded[match] for match in difflib.get_close_matches(_folded(wanted), by_folded)]
    hint = f"The nearest: {listed(near)}." if near else f"It has: {listed(names)}."
    raise UsageError(f"{path} has no {kind} {wanted!r}. {hint}")


def listed(names: Iterable[str], most: int = 30) -> str:
    shown = [repr(name) for name in islice(names, most + 1)]
    return ", ".join(shown[:most]) + (" and more" if len(shown) > most else "")


def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())
