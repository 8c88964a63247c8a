"""Takes a pandas data frame as a table."""

from pathlib import Path

import numpy as np
import pandas as pd

from harness.errors import UsageError
from harness.tables.cells import narrowed
from harness.tables.layout import column_names
from harness.tables.limits import require_within_limits
from harness.tables.options import ReadOptions
from harness.tables.table import Table

_SOURCE = Path("the data frame")


def read_frame(frame: pd.DataFrame, options: ReadOptions) -> Table:
    require_within_limits(_SOURCE, rows=len(frame), columns=frame.shape[1])
    if frame.empty:
        raise UsageError("The data frame is empty.", "Pass one with records and columns.")
    labels = [" ".join(map(str, label)) if isinstance(label, tuple) else label for label in frame.columns]
    cells = pd.DataFrame(
        {
            name: narrowed(column.reset_index(drop=True))
            for name, (_, column) in zip(column_names(_SOURCE, labels), frame.items(), strict=True)
        }
    )
    numbered = frame.index.dtype.kind in "iu" and frame.index.is_unique and not frame.index.hasnans
    numbers = np.asarray(frame.index if numbered else range(len(frame)), dtype=np.int64)
    return Table(
        path=_SOURCE, cells=cells, row_numbers=numbers, options=options, frame=frame.copy(deep=False)
    )
