"""What can be said of a case in which R has no answer, or one that a known fault has spoiled."""

from dataclasses import replace

from harness.catalogue.pair import Evidence, Pair
from harness.validation.verdicts import Judgement, Verdict
from native import TooMuchWorkError
from rbridge import Status

_PAST_A_LIMIT = (Status.TIMED_OUT, Status.OUT_OF_MEMORY)


def without_r_answer(pair: Pair, evidence: Evidence) -> Judgement:
    """R ran, and erred, crashed or hit a limit."""
    ours, theirs = evidence.ours, evidence.theirs
    r_failure = f"R ({theirs.status}): {theirs.message}"
    if ours.answered:
        return Judgement(Verdict.REFERENCE_FAILS, r_failure)
    explanation = f"Python ({ours.status}): {ours.message} {r_failure}"
    if ours.error_type == TooMuchWorkError.__name__ and theirs.status in _PAST_A_LIMIT:
        return Judgement(Verdict.NOT_COMPARED, f"Too large for either side. {explanation}")
    both_refuse = ours.status is theirs.status is Status.ERROR
    return Judgement(Verdict.BOTH_REFUSE if both_refuse else Verdict.DIFFERS, explanation)


def as_known_difference(pair: Pair, evidence: Evidence, differing: Judgement) -> Judgement | None:
    for known in pair.known:
        if known.applies(evidence) and known.confirm(evidence):
            return replace(
                differing,
                verdict=Verdict.KNOWN_DIFFERENCE,
                explanation=f"{known.name}. {differing.explanation}",
                known_difference=known.name,
            )
    return None
