"""Robust outlier detectors: arrays in, results out."""

from native._bacon import BaconResult, bacon
from native._mcd import Hyperplane, McdResult, mcd
from native._msd import MsdResult, msd
from native._nnve import NnveResult, nnve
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
    "BaconResult",
    "Detection",
    "FailedFitError",
    "Hyperplane",
    "InputError",
    "McdResult",
    "MsdResult",
    "NnveResult",
    "NonFiniteError",
    "SettingError",
    "SingularError",
    "TiedColumnError",
    "TooFewRowsError",
    "TooMuchWorkError",
    "bacon",
    "mcd",
    "msd",
    "nnve",
    "thread_limit",
]
