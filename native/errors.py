"""What the detectors raise when data or settings admit no meaningful answer."""

from typing import SupportsInt


class InputError(ValueError):
    """The data or the settings cannot be used.

    `cause` and `remedy` are sentences. They go into reports, so neither quotes a value of the data.
    `column` and `row` are positions in the input, or None where no single one is at fault.
    """

    def __init__(
        self,
        cause: str,
        remedy: str = "",
        *,
        column: SupportsInt | None = None,
        row: SupportsInt | None = None,
    ) -> None:
        super().__init__(f"{cause} {remedy}".rstrip())
        self.cause, self.remedy = cause, remedy
        self.column = None if column is None else int(column)
        self.row = None if row is None else int(row)


class SettingError(InputError):
    """An argument lies outside its range."""


class TooFewRowsError(InputError):
    """The method needs more usable rows for this many columns."""


class NonFiniteError(InputError):
    """A value is infinite, or too large to compute with."""


class TiedColumnError(InputError):
    """A column is constant, or so heavily tied that its robust scale is zero."""


class SingularError(InputError):
    """The rows that decide the fit obey an exact linear relation."""


class TooMuchWorkError(InputError):
    """The job is past a stated limit of size."""


class FailedFitError(InputError):
    """The iteration reached no usable fit on these data."""
