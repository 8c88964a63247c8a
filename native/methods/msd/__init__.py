"""The modified Stahel-Donoho estimator."""

from native.methods.msd.fit import MsdResult, msd

__all__ = ["MsdResult", "msd"]
