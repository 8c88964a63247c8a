"""Exit statuses, and the error for input that a command cannot use."""

from enum import IntEnum


class ExitStatus(IntEnum):
    SUCCESS = 0
    DIFFERS = 1
    BAD_INPUT = 2
    NOT_PROVED = 3  # a pair that was asked for has no case of agreement
    OWN_FAULT = 4
    INTERRUPTED = 130


class UsageError(ValueError):
    """A file or an option cannot be used. The message names the cause and the remedy."""
