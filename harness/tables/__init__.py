"""The one reader and writer of tables, shared by every command."""

from harness.tables.measurements import Measurements, choose_measurements
from harness.tables.options import ReadOptions
from harness.tables.reading import read_table
from harness.tables.table import Table
from harness.tables.writing import require_table_suffix, table_bytes, with_amounts

__all__ = [
    "Measurements",
    "ReadOptions",
    "Table",
    "choose_measurements",
    "read_table",
    "require_table_suffix",
    "table_bytes",
    "with_amounts",
]
