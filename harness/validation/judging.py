"""From two outcomes to a verdict."""

import math

from harness.catalogue.pair import Evidence, Pair
from harness.catalogue.quantities import FLAGS, Quantity
from harness.validation.excuses import as_known_difference, without_r_answer
from harness.validation.verdicts import Judgement, Measured, Verdict
from rbridge import Status


def judge(pair: Pair, evidence: Evidence) -> Judgement:
    ours, theirs = evidence.ours, evidence.theirs
    if theirs.status in (Status.UNAVAILABLE, Status.UNREADABLE):
        return Judgement(Verdict.NOT_COMPARED, theirs.message)
    if ours.status is Status.UNAVAILABLE:
        return Judgement(Verdict.NOT_COMPARED, ours.message)
    if not theirs.answered:
        return without_r_answer(pair, evidence)
    if ours.answered:
        judgement = judge_answers(pair, evidence)
    else:
        judgement = Judgement(Verdict.DIFFERS, f"R answered. Python ({ours.status}): {ours.message}")
    if judgement.verdict is Verdict.DIFFERS:
        return as_known_difference(pair, evidence, judgement) or judgement
    return judgement


def judge_answers(pair: Pair, evidence: Evidence) -> Judgement:
    """Compare two answers, with no excuse open to them."""
    ours, theirs = evidence.ours.answer, evidence.theirs.answer
    measured = tuple(
        Measured(q.name, float(q.errors(ours, theirs, evidence.data.x).max(initial=0.0)), q.tolerance)
        for q in compared_quantities(pair, evidence)
    )
    if parted := [quantity for quantity in measured if not quantity.agrees]:
        return Judgement(Verdict.DIFFERS, _describe(parted[0]), measured)
    if not measured:
        return Judgement(Verdict.NOT_COMPARED, "The two answers have no quantity in common.")
    return Judgement(Verdict.IDENTICAL, quantities=measured)


def compared_quantities(pair: Pair, evidence: Evidence) -> list[Quantity]:
    ours, theirs = evidence.ours.answer, evidence.theirs.answer
    if pair.port.is_ours:
        return [q for q in pair.quantities if q.name in theirs or not q.optional]
    return [q for q in pair.quantities if q is FLAGS or (q.name in ours and q.name in theirs)]


def _describe(first: Measured) -> str:
    if first.error == math.inf:
        return f"They first part at {first.name}, which is missing, misshapen or not finite on one side."
    if first.tolerance == 0:
        return f"They first part at {first.name}, which must be equal."
    return f"They first part at {first.name}: error {first.error:.2g}, tolerance {first.tolerance:g}."
