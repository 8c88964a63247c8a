"""A table as it came in, with further columns and with amounts in some of its cells."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from harness.tables.table import Table
from harness.tables.writing import table_bytes, with_amounts


@dataclass(frozen=True, eq=False)
class EditedTable:
    table: Table
    added: Mapping[str, Any] = field(default_factory=dict)  # arrays of numbers, text or nullable booleans
    replaced: Mapping[str, NDArray[np.float64]] = field(default_factory=dict)  # NaN where a cell stays

    @cached_property
    def renamed(self) -> dict[str, str]:
        """New names for the input's columns whose own names the added columns take."""
        renamed = {}
        for name in filter(self.table.names.__contains__, self.added):
            renamed[name] = f"{name}_input"
            while renamed[name] in self.table.names:
                renamed[name] += "_input"
        return renamed

    def to_frame(self) -> pd.DataFrame:
        """A new data frame. One that came in keeps its index, its column labels and its types."""
        frame = self.table.typed_frame()
        for name, amounts in self.replaced.items():
            values = np.where(np.isnan(amounts), self.table.numbers(name), amounts)
            frame.isetitem(self.table.names.index(name), values)
        frame = frame.rename(columns=self.renamed)
        return frame.assign(**{name: pd.Series(values).array for name, values in self.added.items()})

    def to_bytes(self, suffix: str) -> bytes:
        """The contents of a file with this suffix."""
        cells = self.table.cells.copy(deep=False)
        for name, amounts in self.replaced.items():
            cells[name] = with_amounts(self.table, name, amounts)
        frame = pd.concat([cells.rename(columns=self.renamed), pd.DataFrame(dict(self.added))], axis=1)
        return table_bytes(frame, suffix, self.table)
