"""The report of `survey`: resemblance to the paper, detection and imputation."""

from harness._support.results import Record
from harness.reports import detection, imputation


def context(saved: Record) -> Record:
    return detection.context(saved) | imputation.context(saved)
