"""From a command's options to the table that they name."""

from collections.abc import Mapping
from typing import Any

from harness.tables import ReadOptions, Table, read_table, sampling_weights

__all__ = ["open_table", "sampling_weights"]


def open_table(options: Mapping[str, Any]) -> Table:
    """The table named by a command's FILE and reading options."""
    given = {name: options[name] for name in ("separator", "decimal", "encoding", "sheet") if options[name]}
    return read_table(options["file"], ReadOptions(**given, missing=tuple(options["missing"] or ())))
