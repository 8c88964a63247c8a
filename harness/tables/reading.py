"""Opens a table in the format that its suffix names."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd

from harness.errors import UsageError
from harness.tables.delimited import read_delimited
from harness.tables.frames import read_frame
from harness.tables.limits import require_within_limits
from harness.tables.options import ReadOptions
from harness.tables.rfiles import read_r
from harness.tables.stored import READSTAT_READERS, read_parquet, read_statistical
from harness.tables.table import Table

_DEFAULTS = ReadOptions()
_TEXT_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".dat", "")


def _read_workbook(path: Path, options: ReadOptions) -> Table:
    from harness.tables.workbook import read_workbook  # openpyxl is slow to import

    return read_workbook(path, options)


_BINARY_READERS: dict[str, Callable[[Path, ReadOptions], Table]] = {
    **dict.fromkeys((".xlsx", ".xlsm"), _read_workbook),
    ".parquet": read_parquet,
    **dict.fromkeys(READSTAT_READERS, read_statistical),
    **dict.fromkeys((".rds", ".rda", ".rdata"), read_r),
}


def read_table(path: Path | str | pd.DataFrame, options: ReadOptions = _DEFAULTS) -> Table:
    """Read every record of a file or a data frame, or raise a UsageError that names what is wrong."""
    if isinstance(path, pd.DataFrame):
        return read_frame(path, options)
    path = Path(path)
    suffix = path.suffix.lower()
    try:
        if path.is_dir():
            raise UsageError(f"{path} is a folder. Name the file that holds the table.")
        require_within_limits(path, size=path.stat().st_size)
        if suffix in _BINARY_READERS:
            table = _read_binary(path, options)
        elif suffix in _TEXT_SUFFIXES or options.separator:
            table = read_delimited(path, options)
        else:
            known = ", ".join(filter(None, (*_TEXT_SUFFIXES, *_BINARY_READERS)))
            raise UsageError(
                f"Cannot read {suffix} files such as {path}. Save it as one of {known}; "
                "or, if it is delimited text, give --separator."
            )
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. Check its name and permissions.") from None
    if not len(table):
        raise UsageError(f"{path} has no records below its column names.")
    return table


def _read_binary(path: Path, options: ReadOptions) -> Table:
    try:
        return _BINARY_READERS[path.suffix.lower()](path, options)
    except (UsageError, PermissionError, MemoryError):
        raise
    except ImportError as error:
        raise UsageError(
            f"Reading {path.suffix} files needs the package {error.name}. "
            "Install it with: pip install 'outlierbench[formats]'"
        ) from None
    except Exception as error:  # the libraries report a damaged file with errors of every type
        raise UsageError(
            f"Cannot read {path} as a {path.suffix} file ({str(error) or type(error).__name__}). It may be "
            "damaged, locked by a password, in another format, or in need of --encoding. Save it again."
        ) from error
