"""The minimum regularised covariance determinant, MRCD (Boudt, Rousseeuw, Vanduffel and Verdonck 2020)."""

from native.methods.mrcd.detector import MrcdResult, mrcd

__all__ = ["MrcdResult", "mrcd"]
