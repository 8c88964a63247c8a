"""Finds rows of totals, which would pass for the largest units and count everything twice."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from harness.errors import UsageError
from harness.tables.cells import end_to_end, matching, only_digits
from harness.tables.numerals import typed_part
from harness.tables.table import Table

_WORD = (
    r"(?:grand |sub-? ?|sous-)?(?:totals?|totaal|total[et]|totaux|sum|summa|suma|summe|zwischensumme"
    r"|gesamt|insgesamt|zusammen|i alt|yhteensä|ogółem|razem|celkem|итого|всего|合計|総計|小計|総数|計)"
)
_LABEL = rf"(?i){_WORD}:?"
_LONGER_LABEL = rf"(?i)(?:.*\PL)?{_WORD}(?:\PL.*)?|all(?: .*)?"
_SUMMARY = r"(?i)(?:mean|average|median):?"
_ANY_WORD = rf"(?i){_WORD}|all|mean|average|median"  # one search of a whole column spares that of each cell
_ROUNDING = 1e-4  # totals may have been rounded apart from their parts
_LONGEST_RUN = 20_000  # of rows under a subtotal without a label


def refuse_totals(table: Table, names: Sequence[str], values: NDArray[np.float64]) -> None:
    values = values.copy(order="F")
    for column in values.T:
        column[np.isnan(column)] = 0
        column /= max(column.max(), -column.min(), 1e-300)  # so that no sum overflows
    rows = sorted({*_labelled(table, names, values), *_grand_total(values), *_subtotals(values)})
    if rows:
        places = table.row_names(rows[:20])
        more = f" and {len(rows) - len(places):,} more" if len(rows) > len(places) else ""
        raise UsageError(
            f"{table.source}, {', '.join(places)}{more}: by label or by sum, a total of other rows.",
            "Delete the rows of totals. If a unit is really named so, give it another name.",
            row=int(table.row_numbers[rows[0]]),
        )


def _labelled(table: Table, names: Sequence[str], values: NDArray[np.float64]) -> list[int]:
    """A firm can be called Total too, so the amounts must bear the label out."""
    found = []
    for name, column in table.columns.items():
        if name in names or column.cells.dtype.kind != "O" or column.dated:
            continue
        texts = typed_part(column.cells)
        if (
            only_digits(texts)
            or not pc.match_substring_regex(pa.scalar(end_to_end(texts).decode()), _ANY_WORD).as_py()
        ):
            continue
        rows = np.flatnonzero(matching(texts, _LONGER_LABEL))
        last = texts[-1:]
        alone = pc.sum(pc.equal(texts, last[0])).as_py() == 1
        if alone and matching(last, f"{_LABEL}|{_SUMMARY}")[0]:
            found.append(len(values) - 1)
        if not len(rows) or 2 * len(rows) > len(values):
            continue
        bounds = [-1, *rows.tolist(), len(values)]
        plain = matching(texts.take(rows), _LABEL)
        others = np.delete(values, rows, axis=0)
        whole = others.sum(axis=0), others.max(axis=0)
        for before, row, after, is_plain in zip(bounds, bounds[1:], bounds[2:], plain, strict=False):
            runs = [run for run in (values[before + 1 : row], values[row + 1 : after]) if len(run) > 1]
            parts = [whole, *((run.sum(axis=0), run.max(axis=0)) for run in runs)]
            if any(_is_total(values[row], sums, largest, is_plain) for sums, largest in parts):
                found.append(row)
    return found


def _is_total(
    row: NDArray[np.float64], sums: NDArray[np.float64], largest: NDArray[np.float64], plain: bool
) -> bool:
    # Under a plain "Total", parts may have been suppressed, or left out of the table.
    fits = _close(row, sums, 10 * _ROUNDING) | (plain & (row > largest) & (row > sums / 2))
    return bool(row.any() and 2 * (fits & (row != 0)).sum() > np.count_nonzero(row))


def _grand_total(values: NDArray[np.float64]) -> list[int]:
    rows = []
    for column in values.T:
        row = int(np.abs(column).argmax())
        alone = (column == column[row]).sum() == 1
        if np.count_nonzero(column) > 5 and alone and _close(2 * column[row], column.sum(), _ROUNDING / 2):
            rows.append(row)
    # In a single column, a gross error can equal the sum of the rest by chance.
    sure = [row for row in rows if row in (0, len(values) - 1) or rows.count(row) > 1]
    return [row for row in sure if 2 * rows.count(row) >= values.shape[1]]


def _subtotals(values: NDArray[np.float64]) -> list[int]:
    """Rows that cut the whole table into runs, each summed below or above it. A grand total may stand by."""
    order = np.arange(len(values))
    for rows in (order, order[1:], order[::-1], order[-2::-1]):
        ends = [-1]
        while (length := _summed_run(values, rows[ends[-1] + 1 :])) is not None:
            ends.append(ends[-1] + length + 1)
        runs = np.diff(ends) - 1
        if len(runs) > 1 and np.median(runs) > 2 and len(rows) - ends[-1] <= 2:
            return [*rows[ends[1:]].tolist(), *rows[ends[-1] + 1 :].tolist()]
    return []


def _summed_run(values: NDArray[np.float64], rows: NDArray[np.intp]) -> int | None:
    """The length of the shortest run, from the first of the rows, that the next row sums in most columns."""
    for reach in (100, 5_000, _LONGEST_RUN):
        first_rows = rows[:reach]
        summing = np.zeros(len(first_rows[1:]), dtype=np.int64)
        for column in values.T:
            part = column[first_rows]
            sums = np.cumsum(part[:-1])
            summing += _close(part[1:], sums, _ROUNDING) & (sums != 0)
        if (fits := 2 * summing > values.shape[1]).any():
            return int(fits.argmax()) + 1
    return None


def _close(a: NDArray[np.float64], b: NDArray[np.float64], tolerance: float) -> NDArray[np.bool_]:
    return np.abs(a - b) <= tolerance * np.abs(a)
