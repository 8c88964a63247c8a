"""The largest table that the commands take."""

from harness.errors import UsageError

MAX_BYTES = 1_000_000_000
MAX_ROWS = 5_000_000
MAX_COLUMNS = 20_000
MAX_CELLS = 100_000_000


def require_within_limits(source: object, *, size: int = 0, rows: int = 0, columns: int = 0) -> None:
    for count, limit, unit in (
        (size, MAX_BYTES, "bytes"),
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, MAX_CELLS, "cells"),
    ):
        if count > limit:
            raise UsageError(
                f"{source} holds {count:,} {unit}, and the limit is {limit:,}.",
                "Split it by class, or keep only the columns that you need.",
            )
