"""Known differences that are shown by running R again, on the same data in another unit or from another origin."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from harness.catalogue.pair import Evidence, KnownDifference
from harness.catalogue.quantities import Quantity
from harness.catalogue.recheck import condition_number, flags_follow_from_estimates
from native.arrays import Floats
from rbridge.outcome import Answer

_EPSILON = np.finfo(np.float64).eps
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
        ours, (origin, spread) = evidence.ours.answer, origin_and_spread(evidence)
        theirs = _r_in_other_unit(evidence, 2.0 ** -np.round(np.log2(spread.max())), origin)
        condition = condition_number(ours["scatter"])
        if not theirs or np.isinf(condition):
            return False
        # A location far from zero can only be stored so finely, and distances are measured from it.
        stored = (
            4 * _EPSILON * np.max(np.abs(origin) / np.sqrt(np.diag(ours["scatter"]))) * np.sqrt(condition)
        )
        return all(
            q.errors(ours, theirs, evidence.data.x).max()
            <= q.tolerance + stored * q.name.endswith(("location", "distances", "scatter"))
            for q in quantities
            if q.name in theirs or not q.optional
        )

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
        for trial in range(1, _TRIALS + 1):
            # A common factor changes every rounding, yet keeps equal values equal.
            again = _r_in_other_unit(evidence, 1 + trial * trial * _NUDGE)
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
