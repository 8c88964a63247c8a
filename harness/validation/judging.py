"""From two outcomes to a verdict."""

import numpy as np

from harness.catalogue.pair import Evidence, Pair
from harness.catalogue.quantities import FLAGS, Quantity
from harness.validation.excuses import as_known_difference, without_r_answer
from harness.validation.values.comparing import compare_trees
from harness.validation.values.entries import Declared
from harness.validation.values.paths import Discretion
from harness.validation.values.tree import Group, numbers
from harness.validation.verdicts import Judgement, Verdict
from rbridge import Status
from rbridge.values import Opaque

_ABSENT = Opaque("absent")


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
    quantities = compared_quantities(pair, evidence)
    ours, theirs, names = evidence.ours.answer, evidence.theirs.answer, tuple(q.name for q in quantities)
    # A declared quantity must be there, so one that either side lacks can equal nothing.
    python = Group(tuple(numbers(ours[name]) if name in ours else _ABSENT for name in names), names)
    r = Group(tuple(numbers(theirs[name]) if name in theirs else None for name in names), names)
    declared = {q.name: _declared(q, evidence) for q in quantities}
    return compare_trees(python, r, discretion=Discretion(shows_values=False), declared=declared)


def _declared(quantity: Quantity, evidence: Evidence) -> Declared:
    theirs = evidence.theirs.answer
    try:
        with np.errstate(all="ignore"):
            scale = quantity.scale({**evidence.ours.answer, **theirs})
    except (KeyError, ValueError):
        scale = np.nan  # the field that it is taken from is absent or misshapen
    return Declared(
        scale,
        quantity.tolerance,
        quantity.may_be_missing(len(theirs.get(quantity.name, ())), evidence.data.x),
    )


def compared_quantities(pair: Pair, evidence: Evidence) -> list[Quantity]:
    ours, theirs = evidence.ours.answer, evidence.theirs.answer
    if pair.port.is_ours:
        return [q for q in pair.quantities if q.name in theirs or not q.optional]
    return [q for q in pair.quantities if q is FLAGS or (q.name in ours and q.name in theirs)]
