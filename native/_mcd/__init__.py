"""The minimum covariance determinant (Rousseeuw & Van Driessen 1999)."""

from native._mcd.detector import McdResult, mcd
from native._mcd.raw import Hyperplane

__all__ = ["Hyperplane", "McdResult", "mcd"]
