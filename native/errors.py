"""What the detectors raise when data or settings admit no meaningful answer."""


class InputError(ValueError):
    """The data or the settings cannot be used. `column` and `row` are positions in the input."""

    def __init__(
        self, cause: str, remedy: str = "", *, column: int | None = None, row: int | None = None
    ) -> None:
        super().__init__(f"{cause} {remedy}".rstrip())
        self.cause, self.remedy, self.column, self.row = cause, remedy, column, row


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
