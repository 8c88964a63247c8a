"""Selective editing: which records have changed oddly, hold an error, or matter to a total."""

from native.methods.selective.contamination import ContaminationResult, contamination_model
from native.methods.selective.influence import InfluenceResult, influence
from native.methods.selective.ratios import HbResult, hb

__all__ = ["ContaminationResult", "HbResult", "InfluenceResult", "contamination_model", "hb", "influence"]
