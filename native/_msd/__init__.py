"""The modified Stahel-Donoho estimator."""

from native._msd.fit import MsdResult, msd

__all__ = ["MsdResult", "msd"]
