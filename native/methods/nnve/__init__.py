"""Nearest-neighbour variance estimation (Wang and Raftery 2002)."""

from native.methods.nnve.detector import NnveResult, nnve

__all__ = ["NnveResult", "nnve"]
