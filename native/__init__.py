"""Robust outlier detectors: arrays in, results out."""

from native._bacon import BaconResult, bacon
from native._mcd import Hyperplane, McdResult, mcd
from native._mcd.factors import consistency_factor, small_sample_factor
from native._msd import MsdResult, msd
from native._nnve import NnveResult, nnve
from native._univariate import BoxplotResult, GrubbsResult, boxplot, fqn, grubbs, mad, qn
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
from native.generators import Mixture, contaminated_mixture, skew_t, skew_t_density
from native.measures import Confusion, confusion, h_bounds, h_measure
from native.result import Detection
from native.threads import thread_limit
from native.thresholds import Roc, Threshold, best_threshold, roc
from native.transforms import BoxCoxResult, box_cox, transform

__all__ = [
    "BaconResult",
    "BoxCoxResult",
    "BoxplotResult",
    "Confusion",
    "Detection",
    "FailedFitError",
    "GrubbsResult",
    "Hyperplane",
    "InputError",
    "McdResult",
    "Mixture",
    "MsdResult",
    "NnveResult",
    "NonFiniteError",
    "Roc",
    "SettingError",
    "SingularError",
    "Threshold",
    "TiedColumnError",
    "TooFewRowsError",
    "TooMuchWorkError",
    "bacon",
    "best_threshold",
    "box_cox",
    "boxplot",
    "confusion",
    "consistency_factor",
    "contaminated_mixture",
    "fqn",
    "grubbs",
    "h_bounds",
    "h_measure",
    "mad",
    "mcd",
    "msd",
    "nnve",
    "qn",
    "roc",
    "skew_t",
    "skew_t_density",
    "small_sample_factor",
    "thread_limit",
    "transform",
]
