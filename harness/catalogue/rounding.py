"""Known differences that are shown by running R again, on the same data in another unit or from another origin."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from harness.catalogue.pair import Evidence, KnownDifference
from harness.catalogue.quantities import Quantity
from harness.catalogue.recheck import flags_follow_from_estimates, storage_error
from native.numerics.arrays import Floats
from native.numerics.eigen import leading_signs
from rbridge.outcome import Answer, Outcome, Status

_TRIALS = 16
_NUDGE = 1.2345e-12
# Two rounding errors of one origin are of one order of magnitude, not of one size.
_SAME_ORDER = 0.1


def _r_in_other_unit(evidence: Evidence, factor: float, origin: Floats | float = 0.0) -> Answer:
    """R's answer for (x - origin) × factor, put back in the original unit. Empty if R has none."""
    data = evidence.data
    if evidence.rerun_r is None:
        return {}
    answer = dict(
        evidence.rerun_r(replace(data, arrays={**data.arrays, "x": (data.x - origin) * factor})).answer
    )
    for name, values in answer.items():
        if name.endswith("location"):
            answer[name] = values / factor + origin
        elif name.endswith("scatter"):
            answer[name] = values / factor**2
        elif name == "log_determinant":
            answer[name] = values - 2 * data.x.shape[1] * np.log(factor)
    return answer


def _signs(answer: Answer) -> Floats:
    return leading_signs(answer["eigenvectors"]) if "eigenvectors" in answer else np.empty(0)


def _r_agrees(evidence: Evidence, quantities: Sequence[Quantity], factor: float, origin: Floats) -> bool:
    ours, theirs = evidence.ours.answer, _r_in_other_unit(evidence, factor, origin)
    if evidence.rerun_port and theirs and not np.array_equal(_signs(theirs), _signs(evidence.theirs.answer)):
        # LAPACK picked other signs this time. The port gets them, and still the original data.
        ours = evidence.rerun_port(Outcome(status=Status.ANSWERED, answer=theirs)).answer or ours
    stored = storage_error(ours)
    if not theirs or np.isinf(stored):
        return False
    return all(
        q.errors(ours, theirs, evidence.data.x).max()
        <= q.tolerance + stored * q.name.endswith(("location", "distances", "scatter"))
        for q in quantities
        if q.name in theirs or not q.optional
    )


def large_mean_in_nnve(quantities: Sequence[Quantity]) -> KnownDifference:
    return KnownDifference(
        name="cov.nnve loses digits when the mean is large",
        description=(
            "It adds unit vectors to the mean, and subtracts the mean again. Checked by running R on the same "
            "data centred at that mean, where it must give our answer."
        ),
        applies=lambda e: e.ours.answered and bool(np.abs(e.ours.answer["initial_location"]).max() > 1e3),
        confirm=lambda e: _r_agrees(e, quantities, 1.0, e.ours.answer["initial_location"]),
    )


def units_in_r(quantities: Sequence[Quantity]) -> KnownDifference:
    """For a method that a shift, or a change of the common unit, must not affect."""

    def origin_and_spread(evidence: Evidence) -> tuple[Floats, Floats]:
        x = evidence.data.x
        origin = np.nanmedian(x, axis=0)
        return origin, np.nanquantile(np.abs(x - origin), 0.75, axis=0)

    def is_extreme(evidence: Evidence) -> bool:
        if not (evidence.ours.answered and np.isfinite(evidence.data.x).any(axis=0).all()):
            return False
        origin, spread = origin_and_spread(evidence)
        return bool((spread > 0).all() and ((np.abs(origin) > 1e3 * spread) | (spread < 1e-2)).any())

    def r_agrees_in_ordinary_units(evidence: Evidence) -> bool:
        origin, spread = origin_and_spread(evidence)
        return _r_agrees(evidence, quantities, 2.0 ** -np.round(np.log2(spread.max())), origin)

    return KnownDifference(
        name="R's answer depends on the unit or the origin",
        description=(
            "R loses digits on data far from zero, and takes small values for singular. Checked by running R on "
            "the same data centred and in an ordinary unit, where it must give our answer."
        ),
        applies=is_extreme,
        confirm=r_agrees_in_ordinary_units,
    )


def rounding_in_r(quantities: Sequence[Quantity]) -> KnownDifference:
    def r_parts_from_itself(evidence: Evidence) -> bool:
        ours, theirs, x = evidence.ours.answer, evidence.theirs.answer, evidence.data.x
        if not evidence.ours.answered:
            return False
        gaps = {q: q.errors(ours, theirs, x).max() for q in quantities if q.name in theirs or not q.optional}
        unmatched = {q: gap for q, gap in gaps.items() if gap > q.tolerance}
        for trial in range(1, _TRIALS + 1) if unmatched else ():
            # A common factor changes every rounding, yet keeps equal values equal.
            again = _r_in_other_unit(evidence, 1 + trial * trial * _NUDGE)
            # Other signs move R far more than rounding does, and would excuse any port.
            if not np.array_equal(_signs(again), _signs(theirs)):
                continue
            unmatched = {
                q: gap
                for q, gap in unmatched.items()
                if not (again and q.name in theirs)
                or q.errors(again, theirs, x).max() < _SAME_ORDER * min(gap, 1.0)
            }
            if not unmatched:
                return True
        return False

    return KnownDifference(
        name="R's own answer depends on rounding",
        description=(
            "On data in very unequal units, far from zero, nearly singular or tied at a threshold, R does not "
            "reproduce itself: changing the unit in its tenth digit or beyond moves every quantity in which we "
            "part by at least a tenth of our gap. Our distances and flags are checked against our estimates."
        ),
        applies=r_parts_from_itself,
        confirm=flags_follow_from_estimates,
    )
