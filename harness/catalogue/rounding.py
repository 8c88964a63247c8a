"""The known difference for inputs on which R's own answer is not determined to the tolerance."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from harness.catalogue.pair import Evidence, KnownDifference
from harness.catalogue.quantities import Quantity
from harness.catalogue.recheck import flags_follow_from_estimates

_TRIALS = 12
# Two rounding errors of one origin are of one order of magnitude, not of one size.
_SAME_ORDER = 0.1


def rounding_in_r(quantities: Sequence[Quantity]) -> KnownDifference:
    def r_parts_from_itself(evidence: Evidence) -> bool:
        ours, theirs, data = evidence.ours.answer, evidence.theirs.answer, evidence.data
        if not evidence.ours.answered or evidence.rerun_r is None:
            return False
        gaps = {q: q.errors(ours, theirs, data.x).max() for q in quantities if q.name in theirs}
        # Later quantities inherit the first gap, and may magnify it, so each must be matched.
        unmatched = {q: gap for q, gap in gaps.items() if gap > q.tolerance}
        for trial in range(1, _TRIALS + 1):
            # A common factor changes every rounding, yet keeps equal values equal.
            nudged = data.x * (1 + (-1) ** trial * trial * np.finfo(np.float64).eps)
            again = evidence.rerun_r(replace(data, arrays={**data.arrays, "x": nudged})).answer
            unmatched = {
                q: gap
                for q, gap in unmatched.items()
                if not again or q.errors(again, theirs, data.x).max() < _SAME_ORDER * min(gap, 1.0)
            }
            if not unmatched:
                return True
        return False

    return KnownDifference(
        name="R's own answer depends on rounding",
        description=(
            "With data far from zero, in very unequal units, nearly singular or tied at a threshold, R does not "
            "reproduce itself: multiplying the input by 1 ± a few 1e-16 moves every quantity in which we part by at "
            "least a tenth of our gap. Our distances and flags are checked against our estimates."
        ),
        applies=r_parts_from_itself,
        confirm=flags_follow_from_estimates,
    )
