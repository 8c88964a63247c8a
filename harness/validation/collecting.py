"""Puts a run's cases and timings together as its results."""

from collections.abc import Sequence
from dataclasses import asdict

from harness._support.audit import audit_trail
from harness.catalogue.pair import Pair
from harness.validation.disclosure import Screen
from harness.validation.request import Request
from harness.validation.results import CaseResult, PairDescription, Results, Timing
from harness.validation.verdicts import exit_status


def collect(
    request: Request,
    pairs: Sequence[Pair],
    comparisons: Sequence[CaseResult],
    timings: Sequence[Timing],
    notes: Sequence[str] = (),
) -> Results:
    """They hold no more of the user's table than the request allows."""
    profile = "table" if request.table else "full" if request.full else "quick"
    audit = audit_trail(request.limits.threads) | {"profile": profile, "limits": asdict(request.limits)}
    if request.table:
        screen = Screen(request.disclosure, request.table.data)
        comparisons, timings = list(map(screen.case, comparisons)), list(map(screen.timing, timings))
        audit["disclosure"] = request.disclosure
    return Results(
        audit=audit,
        pairs=tuple(map(_describe, pairs)),
        comparisons=tuple(comparisons),
        timings=tuple(timings),
        exit_status=exit_status((case.pair, case.verdict) for case in (*comparisons, *timings)),
        notes=tuple(notes),
    )


def _describe(pair: Pair) -> PairDescription:
    return PairDescription(
        name=pair.name,
        title=pair.title,
        family=pair.family,
        reference=pair.reference.name,
        note=pair.reference.note,
        variant=pair.port.options.get("variant"),
        tolerance_reasons={q.name: q.reason for q in pair.quantities if q.reason},
        known={known.name: known.description for known in pair.known},
        departures={departure.name: departure.description for departure in pair.departures},
    )
