"""From two outcomes to a verdict, and from verdicts to an exit status."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from harness.catalogue.pair import Evidence, Pair
from harness.errors import ExitStatus
from native import TooMuchWorkError
from rbridge import Status


class Verdict(StrEnum):
    IDENTICAL = "identical"
    EQUIVALENT = "equivalent"
    KNOWN_DIFFERENCE = "known difference"
    BOTH_REFUSE = "both refuse"
    REFERENCE_FAILS = "reference fails"
    DIFFERS = "differs"
    NOT_COMPARED = "not compared"


_PAST_A_LIMIT = (Status.TIMED_OUT, Status.OUT_OF_MEMORY)
AGREEMENT = (Verdict.IDENTICAL, Verdict.EQUIVALENT)


@dataclass(frozen=True)
class Measured:
    name: str
    error: float
    tolerance: float

    @property
    def agrees(self) -> bool:
        return self.error <= self.tolerance


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    explanation: str = ""
    quantities: tuple[Measured, ...] = ()
    known_difference: str = ""


def judge(pair: Pair, evidence: Evidence) -> Judgement:
    ours, theirs = evidence.ours, evidence.theirs
    if theirs.status in (Status.UNAVAILABLE, Status.UNREADABLE):
        return Judgement(Verdict.NOT_COMPARED, theirs.message)
    if ours.status is Status.UNAVAILABLE:
        return Judgement(Verdict.NOT_COMPARED, ours.message)
    r_failure = f"R ({theirs.status}): {theirs.message}"
    if ours.answered and not theirs.answered:
        return Judgement(Verdict.REFERENCE_FAILS, r_failure)
    if not theirs.answered:
        both_refuse = ours.status is theirs.status is Status.ERROR
        explanation = f"Python ({ours.status}): {ours.message} {r_failure}"
        if ours.error_type == TooMuchWorkError.__name__ and theirs.status in _PAST_A_LIMIT:
            return Judgement(Verdict.NOT_COMPARED, f"Too large for either side. {explanation}")
        return Judgement(Verdict.BOTH_REFUSE if both_refuse else Verdict.DIFFERS, explanation)

    measured = measure(pair, evidence) if ours.answered else ()
    if not ours.answered:
        explanation = f"R answered. Python ({ours.status}): {ours.message}"
    elif parted := [quantity for quantity in measured if not quantity.agrees]:
        explanation = _describe(parted[0])
    elif not measured:
        return Judgement(Verdict.NOT_COMPARED, "The two answers have no quantity in common.")
    else:
        return Judgement(Verdict.IDENTICAL, quantities=measured)
    for known in pair.known:
        if known.applies(evidence) and known.confirm(evidence):
            return Judgement(Verdict.KNOWN_DIFFERENCE, f"{known.name}. {explanation}", measured, known.name)
    return Judgement(Verdict.DIFFERS, explanation, measured)


def measure(pair: Pair, evidence: Evidence) -> tuple[Measured, ...]:
    ours, theirs = evidence.ours.answer, evidence.theirs.answer
    return tuple(
        Measured(q.name, float(q.errors(ours, theirs, evidence.data.x).max(initial=0.0)), q.tolerance)
        for q in pair.quantities
        if q.name in theirs or not q.optional
    )


def _describe(first: Measured) -> str:
    if np.isinf(first.error):
        return f"They first part at {first.name}, which is missing, misshapen or not finite on one side."
    if first.tolerance == 0:
        return f"They first part at {first.name}, which must be equal."
    return f"They first part at {first.name}: error {first.error:.2g}, tolerance {first.tolerance:g}."


def exit_status(verdicts: Iterable[tuple[str, str]]) -> ExitStatus:
    """From (pair, verdict) of every case that was asked for."""
    found = set(verdicts)
    if any(verdict == Verdict.DIFFERS for _, verdict in found):
        return ExitStatus.DIFFERS
    proved = {pair for pair, verdict in found if verdict in AGREEMENT}
    return ExitStatus.SUCCESS if proved and proved == {pair for pair, _ in found} else ExitStatus.NOT_PROVED
