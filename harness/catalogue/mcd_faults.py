"""Faults of covMcd that the port does not copy, each with a test for it and a check of our own answer."""

import numpy as np

from harness.catalogue import refusals
from harness.catalogue.pair import Evidence, KnownDifference
from harness.catalogue.quantities import TOLERANCE, Quantity
from harness.catalogue.recheck import follows_from
from native import SingularError, TiedColumnError, TooFewRowsError
from native.numerics.arrays import Booleans, Floats
from rbridge.outcome import Answer

# In robust standard deviations; R's own bound, applied without regard to units.
_ON_PLANE = 1e-7


class _Direction(Quantity):
    """A unit vector whose sign is arbitrary."""

    def errors(self, ours: Answer, theirs: Answer, x: Floats) -> Floats:
        flipped = {self.name: -theirs[self.name]}
        return min(super().errors(ours, theirs, x), super().errors(ours, flipped, x), key=np.max)


HYPERPLANE = _Direction("hyperplane", lambda _: 1.0, optional=True)


def _rows_on(normal: Floats, x: Floats) -> Booleans:
    """The rows on the plane with this normal that holds most of them, if one does."""
    heights = x @ normal
    spreads = np.quantile(np.abs(x - np.median(x, axis=0)), 0.9, axis=0)
    on_plane: Booleans = np.abs(heights - np.median(heights)) <= _ON_PLANE * (np.abs(normal) @ spreads)
    return on_plane


def _regular(answer: Answer, evidence: Evidence) -> Booleans:
    regular: Booleans = answer["outliers"][np.isfinite(evidence.data.x).all(axis=1)] == 0
    return regular


def _r_misreads_its_plane(evidence: Evidence) -> bool:
    theirs = evidence.theirs.answer
    if "hyperplane" not in theirs:
        return False
    on_plane = _rows_on(theirs["hyperplane"], refusals.complete_rows(evidence))
    misread = (on_plane != _regular(theirs, evidence)).any() or np.isnan(theirs["location"]).any()
    return bool(on_plane.sum() >= theirs["h"][0] and misread)


def _we_fit_the_plane_of(side: Answer, evidence: Evidence) -> bool:
    """At least h rows are on that side's plane, our estimates are theirs, and just the others are flagged."""
    ours, x = evidence.ours.answer, refusals.complete_rows(evidence)
    if "hyperplane" not in ours:
        return False
    on_plane = _rows_on(side["hyperplane"], x)
    if on_plane.sum() < evidence.theirs.answer["h"][0] or (on_plane != _regular(ours, evidence)).any():
        return False
    scatter = np.prod(side["raw_factors"]) * np.atleast_2d(np.cov(x[on_plane], rowvar=False))
    spreads = np.sqrt(np.diag(scatter)) + 1e-6 * np.abs(x).max(axis=0)
    return bool(
        (np.abs(ours["location"] - x[on_plane].mean(axis=0)) <= TOLERANCE * spreads).all()
        and (np.abs(ours["scatter"] - scatter) <= TOLERANCE * np.outer(spreads, spreads)).all()
    )


def _r_sees_a_false_plane(evidence: Evidence) -> bool:
    theirs, x = evidence.theirs.answer, refusals.complete_rows(evidence)
    if "hyperplane" in theirs:
        return bool(_rows_on(theirs["hyperplane"], x).sum() < theirs["h"][0])
    # For one column, R reports "identical observations" by a variance of zero.
    most_equal = np.unique(x, return_counts=True)[1].max()
    return bool(x.shape[1] == 1 and theirs["scatter"][0, 0] == 0 and most_equal < theirs["h"][0])


def _our_reweighting_is_right(evidence: Evidence) -> bool:
    """Our estimates are the scaled moments of the rows that we kept, and our flags follow from them."""
    ours, x = evidence.ours.answer, evidence.data.x
    if not evidence.ours.answered or "hyperplane" in ours:
        return False
    kept = x[ours["raw_weights"] == 1]
    scatter = np.prod(ours["factors"]) * np.atleast_2d(np.cov(kept, rowvar=False))
    return follows_from(evidence, kept.mean(axis=0), scatter)


def _r_factor_is_negative(evidence: Evidence) -> bool:
    return any(
        (evidence.theirs.answer.get(name, np.ones(1)) <= 0).any() for name in ("raw_factors", "factors")
    )


def _r_misses_our_plane(evidence: Evidence) -> bool:
    return "hyperplane" in evidence.ours.answer and bool(
        np.isfinite(evidence.theirs.answer["log_determinant"]).all()
    )


def _planes_differ(evidence: Evidence) -> bool:
    ours, theirs, x = evidence.ours.answer, evidence.theirs.answer, refusals.complete_rows(evidence)
    if not ("hyperplane" in ours and "hyperplane" in theirs):
        return False
    r_plane_holds = _rows_on(theirs["hyperplane"], x).sum() >= theirs["h"][0]
    # Where our rows on the plane are constant in a column, R's variance is rounding noise of either sign.
    has_noise = ((np.diag(ours["scatter"]) == 0) & (np.diag(theirs["scatter"]) != 0)).any()
    return bool(r_plane_holds and (has_noise or HYPERPLANE.errors(ours, theirs, x).max() > TOLERANCE))


def _all_rows_lie_on_a_plane(evidence: Evidence) -> bool:
    x = refusals.complete_rows(evidence)
    spreads = np.ptp(x, axis=0)
    if not spreads.all():
        return True
    return bool(np.linalg.matrix_rank((x - x.mean(axis=0)) / spreads, rtol=_ON_PLANE) < x.shape[1])


KNOWN = (
    KnownDifference(
        name="R answers although the columns are collinear",
        description=(
            "With every row on one plane, no row can be told from the others, however far out it lies. "
            "We refuse, and name the columns. Checked by the rank of the centred table."
        ),
        applies=refusals.refused_with(SingularError, TiedColumnError),
        confirm=_all_rows_lie_on_a_plane,
    ),
    KnownDifference(
        name="R marks the wrong rows in an exact fit",
        description=(
            "R finds the hyperplane, but the rows that it marks are not the rows on it. "
            "Checked by putting every row into R's own equation, and taking the moments of those that satisfy it."
        ),
        applies=_r_misreads_its_plane,
        confirm=lambda e: _we_fit_the_plane_of(e.theirs.answer, e),
    ),
    KnownDifference(
        name="R misses an exact fit",
        description=(
            "At least h rows lie on a hyperplane, so the least determinant is zero, but R settles for a larger "
            "one or takes rounding noise for it. Checked by putting every row into our equation."
        ),
        applies=_r_misses_our_plane,
        confirm=lambda e: _we_fit_the_plane_of(e.ours.answer, e),
    ),
    KnownDifference(
        name="The exact fit is not unique, or R's is imprecise",
        description=(
            "With few distinct rows several hyperplanes hold h of them, and R's equation or zero variances carry "
            "rounding noise. "
            "Checked by putting every row into both equations."
        ),
        applies=_planes_differ,
        confirm=lambda e: _we_fit_the_plane_of(e.ours.answer, e),
    ),
    KnownDifference(
        name="R's test for singularity depends on the units",
        description=(
            "Sound data in small units, or far from zero, are declared an exact fit although fewer than h rows "
            "lie on the plane. Checked by recomputing our estimates and flags from the rows that we kept."
        ),
        applies=_r_sees_a_false_plane,
        confirm=_our_reweighting_is_right,
    ),
    KnownDifference(
        name="R's small-sample factor is negative",
        description=(
            "With very few rows the fitted factor changes sign, and R returns negative variances and distances. "
            "We refuse. Checked on the factor that R itself reports."
        ),
        applies=refusals.refused_with(TooFewRowsError),
        confirm=_r_factor_is_negative,
    ),
)

VARIANCE_AS_SCALE = KnownDifference(
    name="For one column, R's deterministic MCD takes a variance for a standard deviation",
    description=(
        "Its flags therefore depend on the unit. With one column the exact MCD is at hand, and we return it. "
        "Checked by recomputing our estimates and flags from the rows that we kept."
    ),
    applies=lambda evidence: evidence.data.x.shape[1] == 1,
    confirm=_our_reweighting_is_right,
)
