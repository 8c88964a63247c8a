"""From a command's options to the table that they name."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from harness.errors import UsageError
from harness.tables import ReadOptions, Table, read_table
from native.numerics.arrays import Floats


def open_table(options: Mapping[str, Any]) -> Table:
    """The table named by a command's FILE and reading options."""
    given = {name: options[name] for name in ("separator", "decimal", "encoding", "sheet") if options[name]}
    return read_table(options["file"], ReadOptions(**given, missing=tuple(options["missing"] or ())))


def sampling_weights(table: Table, column: str) -> Floats:
    weights = table.numbers(column)
    if len(bad := np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))):
        found = "missing" if np.isnan(weights[bad[0]]) else f"{weights[bad[0]]:g}"
        raise UsageError(
            f"The weight in column {column!r}, row {table.row_numbers[bad[0]]} is {found}. "
            "Every record needs a finite weight of zero or more."
        )
    return weights
