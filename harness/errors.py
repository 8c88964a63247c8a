"""Exit statuses, and the error for input that a job cannot use."""

from enum import IntEnum


class ExitStatus(IntEnum):
    SUCCESS = 0
    DIFFERS = 1
    BAD_INPUT = 2
    NOT_PROVED = 3  # a pair that was asked for has no case of agreement
    OWN_FAULT = 4
    INTERRUPTED = 130


class UsageError(ValueError):
    """A file or an option cannot be used. `column` and `row` are the table's own name and number."""

    def __init__(
        self, cause: str, remedy: str = "", *, column: str | None = None, row: int | None = None
    ) -> None:
        super().__init__(f"{cause} {remedy}".rstrip())
        self.cause, self.remedy, self.column, self.row = cause, remedy, column, row
