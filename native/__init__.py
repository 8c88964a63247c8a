"""Robust outlier detectors: arrays in, results out."""

from native.compiler.threads import thread_limit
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
from native.methods.bacon import BaconResult, bacon
from native.methods.generators import Mixture, contaminated_mixture, skew_t, skew_t_density
from native.methods.mcd import Hyperplane, McdResult, mcd
from native.methods.mcd.factors import consistency_factor, small_sample_factor
from native.methods.measures import Confusion, confusion, h_bounds, h_measure
from native.methods.msd import MsdResult, msd
from native.methods.nnve import NnveResult, nnve
from native.methods.power import RobustPowerResult, robust_power
from native.methods.thresholds import Roc, Threshold, best_threshold, roc
from native.methods.transforms import BoxCoxResult, box_cox, transform
from native.methods.univariate import BoxplotResult, GrubbsResult, boxplot, fqn, grubbs, mad, qn
from native.numerics.labels import labelled
from native.result import Detection, Scores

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
    "RobustPowerResult",
    "Roc",
    "Scores",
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
    "labelled",
    "mad",
    "mcd",
    "msd",
    "nnve",
    "qn",
    "robust_power",
    "roc",
    "skew_t",
    "skew_t_density",
    "small_sample_factor",
    "thread_limit",
    "transform",
]
