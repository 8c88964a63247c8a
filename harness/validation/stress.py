"""Thousands of random cases per pair against a live R, counted by verdict."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from zlib import crc32

import numpy as np
from msgspec import Struct

from harness._support.audit import Audit, audit_trail
from harness._support.progress import Progress, progress
from harness.catalogue import select_pairs
from harness.catalogue.pair import Pair, Settings
from harness.errors import ExitStatus, UsageError
from harness.validation.references import References
from harness.validation.running import run_case
from harness.validation.verdicts import Verdict, exit_status
from rbridge import Limits, RSession

_KEPT_MISSES = 100


@dataclass(frozen=True, kw_only=True)
class StressRequest:
    methods: Sequence[str] = ()
    numbers: Sequence[int]  # of the cases
    seed: int = 1
    msd_source: Path | None = None
    time_limit: float = 10


class Miss(Struct, frozen=True, kw_only=True):
    data: str
    settings: Settings
    explanation: str
    number: int
    verdict: Verdict


class Excused(Struct, frozen=True, kw_only=True):
    name: str
    description: str
    cases: list[int]


class PairStress(Struct, frozen=True, kw_only=True):
    name: str
    title: str
    reference: str
    versions: dict[str, str]
    verdicts: dict[Verdict, int]  # the commonest first
    by_kind: dict[str, dict[Verdict, int]]
    largest_error: float
    checks: list[str]  # what our side is held to where R cannot judge it
    known: list[Excused]
    misses: list[Miss]


class StressResults(Struct, frozen=True, kw_only=True):
    audit: Audit
    pairs: list[PairStress]
    exit_status: ExitStatus


def run_stress(request: StressRequest) -> StressResults:
    chosen = select_pairs(request.methods, request.msd_source)
    if not (pairs := [pair for pair in chosen if pair.random_case and not pair.reference.absent]):
        raise UsageError("These pairs have no random cases.", "For the original msd, give --msd-source.")
    steps = len(pairs) * len(request.numbers)
    with RSession(Limits(seconds=request.time_limit)) as session, progress(steps) as shown:
        if failure := session.start():
            raise UsageError("Random cases need a live R.", failure.message)
        found = [stress(pair, request.numbers, request.seed, References(session), shown) for pair in pairs]
    status = exit_status((pair.name, verdict) for pair in found for verdict in pair.verdicts)
    return StressResults(audit=audit_trail(1), pairs=found, exit_status=status)


def stress(
    pair: Pair, numbers: Sequence[int], seed: int, references: References, shown: Progress
) -> PairStress:
    """A case depends on the seed, the pair's name and its own number alone, so it can be run again by itself."""
    assert pair.random_case is not None
    by_kind: dict[str, Counter[Verdict]] = {}
    known: dict[str, list[int]] = {}
    versions: dict[str, str] = {}
    misses, largest = [], 0.0
    for number in numbers:
        shown.working_on(pair.name)
        case = pair.random_case(np.random.default_rng([seed, crc32(pair.name.encode()), number]))
        run = run_case(pair, case.source.load(references.session), case.settings, references)
        found = run.judgement
        by_kind.setdefault(case.source.description, Counter())[found.verdict] += 1
        versions |= run.evidence.theirs.versions
        if found.verdict is Verdict.IDENTICAL:
            largest = max(largest, *(quantity.error or 0.0 for quantity in found.quantities))
        elif found.verdict is Verdict.KNOWN_DIFFERENCE:
            known.setdefault(found.known_difference, []).append(number)
        elif found.verdict in (Verdict.DIFFERS, Verdict.UNCHECKED, Verdict.NOT_COMPARED):
            misses.append(
                Miss(
                    data=case.source.name,
                    settings=case.settings,
                    explanation=found.explanation,
                    number=number,
                    verdict=found.verdict,
                )
            )
        shown.advance()
    descriptions = {difference.name: difference.description for difference in pair.known}
    return PairStress(
        name=pair.name,
        title=pair.title,
        reference=pair.reference.name,
        versions=versions,
        verdicts=dict(sum(by_kind.values(), Counter()).most_common()),
        by_kind={kind: dict(by_kind[kind]) for kind in sorted(by_kind)},
        largest_error=largest,
        checks=list(dict.fromkeys(check.name for check in pair.checks)),
        known=[
            Excused(name=name, description=descriptions[name], cases=cases) for name, cases in known.items()
        ],
        misses=sorted(misses, key=lambda miss: miss.verdict is not Verdict.DIFFERS)[:_KEPT_MISSES],
    )
