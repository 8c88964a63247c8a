"""The verdicts, and the exit status that they lead to."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from msgspec import Struct

from harness.errors import ExitStatus


class Verdict(StrEnum):
    IDENTICAL = "identical"
    EQUIVALENT = "equivalent"
    KNOWN_DIFFERENCE = "known difference"
    BOTH_REFUSE = "both refuse"
    REFERENCE_FAILS = "reference fails"
    DIFFERS = "differs"
    NOT_COMPARED = "not compared"


AGREEMENT = (Verdict.IDENTICAL, Verdict.EQUIVALENT)


class Measured(Struct, frozen=True, omit_defaults=True):
    name: str
    error: float | None  # saved as None where it is infinite
    tolerance: float

    @property
    def agrees(self) -> bool:
        return self.error is not None and self.error <= self.tolerance


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    explanation: str = ""
    quantities: tuple[Measured, ...] = ()
    known_difference: str = ""


def leading(verdicts: Iterable[Verdict]) -> Verdict:
    """The verdict that stands for several cases of one pair."""
    found = set(verdicts)
    order = (Verdict.DIFFERS, Verdict.EQUIVALENT, *Verdict)
    return next((verdict for verdict in order if verdict in found), Verdict.NOT_COMPARED)


def exit_status(verdicts: Iterable[tuple[str, str]]) -> ExitStatus:
    """From (pair, verdict) of every case that was asked for."""
    found = set(verdicts)
    if any(verdict == Verdict.DIFFERS for _, verdict in found):
        return ExitStatus.DIFFERS
    proved = {pair for pair, verdict in found if verdict in AGREEMENT}
    return ExitStatus.SUCCESS if proved and proved == {pair for pair, _ in found} else ExitStatus.NOT_PROVED
