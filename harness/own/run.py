"""Runs a user's own pair."""

from collections.abc import Mapping
from dataclasses import dataclass

from msgspec.structs import replace

from harness._support.progress import progress
from harness.catalogue import inputs
from harness.catalogue.pair import Case, Timed
from harness.own.assessment import Assessment, Assessor
from harness.own.battery import battery, reproduction, shrink
from harness.own.pairing import OwnPair
from harness.validation.collecting import collect
from harness.validation.request import Request
from harness.validation.results import CaseResult, Results, SavedCase
from harness.validation.timing.bench import pair_bench
from harness.validation.verdicts import Verdict
from rbridge import Worker

# Shrinking takes time, and failures beyond the first few mostly share their cause.
_MOST_SHRUNK = 3


@dataclass(frozen=True)
class OwnResults:
    results: Results
    files: Mapping[str, bytes]  # the failing cases, by their paths below the report


def run_own(request: Request, own: OwnPair, *, with_battery: bool = False) -> OwnResults:
    table, timings = request.table, []
    comparisons: list[CaseResult] = []
    files: dict[str, bytes] = {}
    sources = table.sources(takes_weights=own.pair.takes_weights) if table else [inputs.SMALL]
    with request.references() as references, Worker(request.limits) as worker:
        assessor = Assessor(own, references, worker, request.seeds, replaying=request.replay is not None)
        first = sources[0].load(references.session)
        awkward = battery(first.x.shape[1], first.column_names, weighted="weights" in first.arrays)
        awkward = awkward if with_battery else []
        with progress(len(sources) + len(awkward)) as shown:
            for source in (*sources, *awkward):
                shown.working_on(f"comparing on {source.name}")
                assessment = assessor.assess(source.load(references.session))
                result = assessor.result(source, assessment)
                if source in sources:
                    assessor.require_answers(assessment)
                    timed, judgement = source, assessment.judgement
                elif result.verdict is Verdict.DIFFERS:
                    shrinks = sum(case.saved is not None for case in comparisons) < _MOST_SHRUNK
                    result = replace(result, saved=_save(assessor, source.name, assessment, files, shrinks))
                comparisons.append(result)
                shown.advance()
    if request.timing:
        with pair_bench(own.pair, request) as bench:
            timings.append(bench.time(Timed(Case(timed, {"seed": request.seeds[0]})), judgement))
    return OwnResults(collect(request, [own.pair], comparisons, timings), files)


def _save(
    assessor: Assessor, name: str, failing: Assessment, files: dict[str, bytes], shrinks: bool
) -> SavedCase:
    if failing.origin == "live" and shrinks:
        failing = shrink(assessor, failing)
    added = dict(reproduction(assessor, name, failing))
    files |= added
    return SavedCase(folder=next(iter(added)).rpartition("/")[0], rows=len(failing.evidence.data.x))
