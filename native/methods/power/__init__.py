"""Power transforms to central normality (Raymaekers and Rousseeuw 2021)."""

from native.methods.power.common import CommonPower, common_power
from native.methods.power.fit import RobustPowerResult, robust_power

__all__ = ["CommonPower", "RobustPowerResult", "common_power", "robust_power"]
