"""Robust scales and outlier rules for one variable."""

from native._univariate.boxplot import BoxplotResult, boxplot
from native._univariate.grubbs import GrubbsResult, grubbs
from native._univariate.scales import fqn, mad, qn

__all__ = ["BoxplotResult", "GrubbsResult", "boxplot", "fqn", "grubbs", "mad", "qn"]
