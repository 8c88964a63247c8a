"""The minimum covariance determinant (Rousseeuw & Van Driessen 1999)."""

from native.methods.mcd.detector import McdResult, mcd
from native.methods.mcd.raw import Hyperplane

__all__ = ["Hyperplane", "McdResult", "mcd"]
