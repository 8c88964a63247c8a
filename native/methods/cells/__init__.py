"""Detectors that say which cell is wrong: DDC and cellMCD."""

from native.methods.cells.cell_mcd import CellMcdResult, cell_mcd
from native.methods.cells.ddc import DdcResult, ddc

__all__ = ["CellMcdResult", "DdcResult", "cell_mcd", "ddc"]
