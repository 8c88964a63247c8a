"""A user's table as an input for the pairs."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from harness.commands.options import split_commas
from harness.data.dataset import Dataset, DataSource
from harness.table_options import open_table, sampling_weights
from harness.tables import choose_measurements
from native.arrays import Floats
from rbridge import RSession


def read_user_table(options: Mapping[str, Any]) -> tuple[DataSource, DataSource | None]:
    """The chosen columns without weights, and with them if the options name any."""
    table = open_table(options)
    identifier, weights = (options[role] and table.find(options[role]) for role in ("identifier", "weights"))
    reserved = [name for name in (identifier, weights) if name]
    chosen = choose_measurements(table, split_commas(options["columns"]) or None, reserved)
    print(chosen.describe())
    labels = table.text(identifier) if identifier else [str(row) for row in table.row_numbers]

    def source(description: str, **arrays: Floats) -> DataSource:
        data = Dataset({"x": chosen.values, **arrays}, chosen.names, labels)
        return DataSource(table.path.name, "user", description, lambda _: data)

    columns = f"columns {', '.join(chosen.names)}; rows named by {identifier or 'their line in the file'}"
    weighted = (
        source(f"{columns}; weights {weights}", weights=sampling_weights(table, weights)) if weights else None
    )
    return source(columns), weighted


def complete_rows_of(source: DataSource) -> list[DataSource]:
    """The same table without its incomplete rows; nothing if it has none."""
    whole = source.load(RSession(disabled=True))
    kept = np.flatnonzero(~np.isnan(whole.x).any(axis=1))
    if len(kept) == len(whole.x):
        return []
    arrays = {name: values[kept] for name, values in whole.arrays.items()}
    data = Dataset(arrays, whole.column_names, [whole.label(row) for row in kept.tolist()])
    return [replace(source, name=f"{source.name}, complete rows", load=lambda _: data)]
