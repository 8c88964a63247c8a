"""Runs a user's own pairs."""

from collections.abc import Sequence
from dataclasses import replace

from harness._support.progress import progress
from harness.catalogue import inputs
from harness.catalogue.pair import Case, Timed
from harness.data.dataset import DataSource
from harness.own.assessment import Assessor
from harness.own.battery import run_battery, without_battery
from harness.own.coverage import describe_own
from harness.own.pairing import OwnPair
from harness.validation.collecting import Findings, PairRun, collect
from harness.validation.disclosure import Screen
from harness.validation.request import Request
from harness.validation.timing.bench import pair_bench
from rbridge import RSession, Worker


def run_own(request: Request, pairs: Sequence[OwnPair], *, with_battery: bool = False) -> Findings:
    if len(pairs) > 1:
        pairs = [replace(own, pair=replace(own.pair, name=f"own-{k}")) for k, own in enumerate(pairs, 1)]
    return collect(request, [run_pair(request, own, with_battery=with_battery) for own in pairs])


def run_pair(request: Request, own: OwnPair, *, with_battery: bool = False) -> PairRun:
    """One pair on the request's table, in an R and a Python of its own."""
    table, screen = request.table, Screen(request.disclosure, request.table, own.code_text)
    assert own.pair.own is not None
    own = replace(own, pair=replace(own.pair, own=replace(own.pair.own, discretion=screen.discretion)))
    sources, notes = _sources(request, own)
    with request.references() as references, Worker(request.limits) as worker:
        assessor = Assessor(
            own, references, worker, request.seeds, request.replay is not None, request.disclosure
        )
        assessments = []
        with progress(len(sources)) as shown:
            for source in sources:
                shown.working_on(f"comparing on {source.name}")
                assessments.append(assessor.assess(source.load(references.session)))
                assessor.require_answers(assessments[-1])
                shown.advance()
        comparisons = [assessor.result(*case) for case in zip(sources, assessments, strict=True)]
        first = assessments[0].evidence
        tried = run_battery(assessor, sources[0], first) if with_battery else without_battery(first.data)
    timings = []
    if request.timing:
        timed = Timed(Case(sources[-1], {**own.settings, "seed": request.seeds[0]}))
        with pair_bench(own.pair, request) as bench:
            timings.append(bench.time(timed, assessments[-1].judgement))
    about = describe_own(own, first, table, tried.not_tried)
    return PairRun(own.pair, [*comparisons, *tried.cases], timings, screen, about, tried.files, notes)


def _sources(request: Request, own: OwnPair) -> tuple[Sequence[DataSource], list[str]]:
    table, weighted = request.table, own.pair.takes_weights
    if table is None:
        return own.own_inputs or [inputs.SMALL], []
    if not own.own_inputs:
        return table.sources(takes_weights=weighted), []
    like = own.own_inputs[0].load(RSession(disabled=True))
    if like.x.ndim == 1 and not like.others:
        return [source for column in table.columns() for source in column.sources(takes_weights=weighted)], []
    assert own.built_in is not None
    return own.own_inputs, [
        f"{own.built_in.name} takes no table: it ran on its own inputs, and NOT on {table.name}."
    ]
