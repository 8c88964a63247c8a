"""Runs a user's own pair."""

from collections.abc import Mapping
from dataclasses import dataclass

from harness.catalogue import inputs
from harness.catalogue.pair import Case, Timed
from harness.own.assessment import Assessor
from harness.own.battery import run_battery, without_battery
from harness.own.pairing import OwnPair
from harness.validation.collecting import collect
from harness.validation.request import Request
from harness.validation.results import Results
from harness.validation.timing.bench import pair_bench
from rbridge import Worker


@dataclass(frozen=True)
class OwnResults:
    results: Results
    files: Mapping[str, bytes]  # the failing cases, by their paths below the report


def run_own(request: Request, own: OwnPair, *, with_battery: bool = False) -> OwnResults:
    table, comparisons, timings = request.table, [], []
    sources = table.sources(takes_weights=own.pair.takes_weights) if table else [inputs.SMALL]
    with request.references() as references, Worker(request.limits) as worker:
        assessor = Assessor(own, references, worker, request.seeds, replaying=request.replay is not None)
        for source in sources:
            found = assessor.assess(source.load(references.session))
            assessor.require_answers(found)
            comparisons.append(assessor.result(source, found))
        first = sources[0].load(references.session)
        tried = run_battery(assessor, first) if with_battery else without_battery(first)
    if request.timing:
        with pair_bench(own.pair, request) as bench:
            timings.append(bench.time(Timed(Case(source, {"seed": request.seeds[0]})), found.judgement))
    return OwnResults(collect(request, [own.pair], [*comparisons, *tried.cases], timings), tried.files)
