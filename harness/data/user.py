"""A user's table as an input for the pairs."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from harness.commands.options import split_commas
from harness.data.dataset import Dataset, DataSource
from harness.table_options import open_table, sampling_weights
from harness.tables import choose_measurements


@dataclass(frozen=True)
class UserTable:
    name: str
    description: str
    data: Dataset  # with any weights as `total_weights` only

    def sources(self, *, takes_weights: bool) -> list[DataSource]:
        """The table; then, if it has gaps, its complete rows, since most R code can take only those."""
        whole = self.data
        if takes_weights and whole.total_weights is not None:
            whole = replace(whole, arrays={"x": whole.x, "weights": whole.total_weights})
        complete = np.flatnonzero(~np.isnan(whole.x).any(axis=1))
        parts = {self.name: whole}
        if 0 < len(complete) < len(whole.x):
            parts[f"{self.name}, complete rows"] = whole.take(complete)
        return [self._source(name, data) for name, data in parts.items()]

    def _source(self, name: str, data: Dataset) -> DataSource:
        return DataSource(name, "user", self.description, lambda _: data)


def read_user_table(options: Mapping[str, Any]) -> UserTable:
    table = open_table(options)
    identifier, weights, by = (
        options[role] and table.find(options[role]) for role in ("identifier", "weights", "by")
    )
    reserved = [name for name in (identifier, weights, by) if name]
    chosen = choose_measurements(table, split_commas(options["columns"]) or None, reserved)
    print(chosen.describe())
    labels = table.text(identifier) if identifier else [str(row) for row in table.row_numbers]
    data = Dataset(
        {"x": chosen.values},
        chosen.names,
        ["(withheld)"] * len(table) if options["redact"] else labels,
        table.text(by) if by else None,
        sampling_weights(table, weights) if weights else None,
    )
    description = f"columns {', '.join(chosen.names)}; rows named by {identifier or 'their line in the file'}"
    return UserTable(table.path.name, f"{description}; weights {weights}" if weights else description, data)
