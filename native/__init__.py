"""Robust outlier detectors: arrays in, results out."""

from native.errors import (
    FailedFitError,
    InputError,
    NonFiniteError,
    SettingError,
    SingularError,
    TiedColumnError,
    TooFewRowsError,
    TooMuchWorkError,
)
from native.result import Detection
from native.threads import thread_limit

__all__ = [
    "Detection",
    "FailedFitError",
    "InputError",
    "NonFiniteError",
    "SettingError",
    "SingularError",
    "TiedColumnError",
    "TooFewRowsError",
    "TooMuchWorkError",
    "thread_limit",
]
