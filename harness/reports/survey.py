"""The report of `survey`: resemblance to the paper, detection and imputation."""

from harness.reports import detection, imputation
from harness.results import Record


def context(saved: Record) -> Record:
    return detection.context(saved) | imputation.context(saved)
