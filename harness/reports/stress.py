"""The report of `stress`."""

from harness._support.results import Record
from harness.validation.summary import CONCLUSIONS
from harness.validation.verdicts import Verdict


def context(saved: Record) -> Record:
    met = {verdict for pair in saved["pairs"] for verdict in pair["verdicts"]} | {Verdict.DIFFERS}
    return {
        "conclusion": CONCLUSIONS[saved["exit_status"]],
        "columns": [str(verdict) for verdict in Verdict if verdict in met],
    }
