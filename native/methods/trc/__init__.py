"""Transformed rank correlations, TRC (Béguin and Hulliger 2004), with weights and missing values."""

from native.methods.trc.detector import TrcResult, trc

__all__ = ["TrcResult", "trc"]
