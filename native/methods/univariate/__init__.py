"""Robust scales and outlier rules for one variable."""

from native.methods.univariate.boxplot import BoxplotResult, boxplot
from native.methods.univariate.grubbs import GrubbsResult, grubbs
from native.methods.univariate.scales import fqn, mad, qn

__all__ = ["BoxplotResult", "GrubbsResult", "boxplot", "fqn", "grubbs", "mad", "qn"]
