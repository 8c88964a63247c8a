"""A user's table as an input for the pairs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from harness.data.dataset import Dataset, DataSource
from harness.tables import Table, choose_measurements, column_list, read_classes, sampling_weights


@dataclass(frozen=True, kw_only=True)
class UserTable:
    name: str
    description: str = ""
    data: Dataset  # with any weights as `total_weights` only
    file: Path | None = None
    notes: tuple[str, ...] = ()  # which columns were taken, and what the reader passed over
    tries_complete_rows: bool = True

    def sources(self, *, takes_weights: bool) -> list[DataSource]:
        """The table; then, if it has gaps, its complete rows, since most R code can take only those."""
        whole = self.data
        if takes_weights and whole.total_weights is not None:
            whole = replace(whole, arrays={"x": whole.x, "weights": whole.total_weights})
        complete = np.flatnonzero(~np.isnan(whole.x).any(axis=1))
        parts = {self.name: whole}
        if self.tries_complete_rows and 0 < len(complete) < len(whole.x):
            parts[f"{self.name}, complete rows"] = whole.take(complete)
        return [self._source(name, data) for name, data in parts.items()]

    def _source(self, name: str, data: Dataset) -> DataSource:
        return DataSource(name, "user", self.description, lambda _: data)


def user_table(
    table: Table,
    *,
    columns: str | Sequence[str] | None = None,
    identifier: str | None = None,
    weights: str | None = None,
    by: str | None = None,
    redact: bool = False,
) -> UserTable:
    identifier, weights, by = (name and table.find(name) for name in (identifier, weights, by))
    reserved = [name for name in (identifier, weights, by) if name]
    chosen = choose_measurements(table, column_list(table, columns), reserved)
    labels = table.text(identifier) if identifier else [str(row) for row in table.row_numbers]
    classes = read_classes(table, [by]) if by else None
    data = Dataset(
        {"x": chosen.values},
        chosen.names,
        ["(withheld)"] * len(table) if redact else labels,
        None if classes is None else np.array([*classes.names, ""])[classes.numbers].tolist(),
        sampling_weights(table, weights) if weights else None,
    )
    description = f"columns {', '.join(chosen.names)}; rows named by {identifier or 'their line in the file'}"
    return UserTable(
        name=table.name,
        description=f"{description}; weights {weights}" if weights else description,
        data=data,
        file=table.file,
        notes=(chosen.describe(), *(classes.notes if classes else ())),
    )
