"""BACON (Billor, Hadi and Velleman 2000), with weights and missing values (Béguin and Hulliger 2008)."""

from native.methods.bacon.detector import BaconResult, bacon

__all__ = ["BaconResult", "bacon"]
