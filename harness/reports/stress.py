"""The report of `stress`."""

from harness._support.results import Record
from harness.validation.summary import conclusion
from harness.validation.verdicts import Verdict


def context(saved: Record) -> Record:
    met = {verdict for pair in saved["pairs"] for verdict in pair["verdicts"]} | {Verdict.DIFFERS}
    unchecked = sum(pair["verdicts"].get(Verdict.UNCHECKED, 0) for pair in saved["pairs"])
    return {
        "conclusion": conclusion(saved["exit_status"], unchecked),
        "columns": [str(verdict) for verdict in Verdict if verdict in met],
    }
