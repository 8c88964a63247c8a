"""The report of `detect --as-r`."""

import msgspec

from harness._support.results import Record
from harness.editing.as_r.summary import AsRSummary


def context(saved: Record) -> Record:
    return {"found": msgspec.convert(saved["as_r"], AsRSummary)}
