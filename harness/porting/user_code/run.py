"""Runs a user's pairs."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext

from msgspec.structs import replace

from harness._support.progress import progress
from harness.catalogue import inputs
from harness.catalogue.data.dataset import DataSource
from harness.porting.core.collecting import Findings, PairRun, collect
from harness.porting.core.privacy import Disclosure, Privacy
from harness.porting.core.references import References
from harness.porting.core.request import Request
from harness.porting.core.results import Timing
from harness.porting.core.timing.bench import PairBench, effort_of, pair_bench
from harness.porting.core.timing.sizes import timed_cases
from harness.porting.user_code.assessment import Assessment, Assessor, NoRecordingError
from harness.porting.user_code.branches import count_branches
from harness.porting.user_code.coverage import describe_run
from harness.porting.user_code.pairing import UserPair
from harness.porting.user_code.searching import search_pair, without_search
from harness.porting.verdicts import AGREEMENT, Judgement, Verdict
from rbridge import RSession, Worker

type Processes = tuple[References, Worker]  # R, and the Python that runs the port

_OLD_RECORDING = (
    "A recording of release 0.2.0 or earlier cannot vouch for the files that R read or wrote, nor for the "
    "globals and arguments that it changed. Record again to cover them."
)


def run_user_pairs(request: Request, pairs: Sequence[UserPair], *, with_battery: bool = False) -> Findings:
    if len(pairs) > 1:
        pairs = [user.called(f"{user.pair.name}-{number}") for number, user in enumerate(pairs, 1)]
    return collect(request, [run_pair(request, user, with_battery=with_battery) for user in pairs])


def run_pair(
    request: Request, user: UserPair, *, with_battery: bool = False, shared: Processes | None = None
) -> PairRun:
    """Run one pair on the request's table. Unless they are `shared`, it has an R and a Python of its own."""
    accepted = (rule.field for rule in user.pair.policy.accepted)
    privacy = Privacy.of_table(request.disclosure, request.table, "\n".join([user.code_text, *accepted]))
    user = user.under(discretion=privacy.discretion)
    sources, notes = _sources(request, user)
    with nullcontext(shared) if shared else _new_processes(request) as (references, worker):
        worker.start_early(type(user.pair.port).__module__)  # while R works
        assessor = Assessor(user, references, worker, request.seeds, request.replay is not None)
        assessed = _assess_all(assessor, sources)
        (first_source, first), (last_source, last) = assessed[0], assessed[-1]
        searched = search_pair(assessor, first_source, first) if with_battery else without_search(first)
        agreeing = [*(evidence for _, found in assessed for evidence in found.agreeing), *searched.agreeing]
        comparisons = [assessor.result(source, found, agreeing) for source, found in assessed]
        further, files = searched.results(assessor, assessed[0], agreeing, request.disclosure)
        runs = [*((user.pair, run) for _, found in assessed for run in found.runs), *searched.runs]
        shows_code = request.disclosure is not Disclosure.NOTHING
        branches = count_branches(references, runs, shows_code=shows_code)
    timings: list[Timing] = []
    has_speed = last.judgement.verdict in (*AGREEMENT, Verdict.PARTLY_COMPARED)
    if request.timing and not assessor.is_barred and (has_speed or not request.at_a_glance):
        timed = timed_cases(last_source, {**user.settings, "seed": request.seeds[0]}, request.sizes)
        warm = shared and nullcontext(
            PairBench(user.pair, references, worker, worker, effort_of(user.pair, request), cold=False)
        )
        with warm or pair_bench(user.pair, request) as bench:
            judgement = _judgement_when_timed(last.judgement, resampled=bool(request.sizes))
            earlier = last.runs if shared and request.at_a_glance and not request.sizes else ()
            timings = [bench.time(case, judgement, earlier) for case in timed]
    if first.evidence.r.is_of_old_recording and not user.r_is_built_in:
        notes.append(_OLD_RECORDING)
    about = describe_run(user, first.evidence, request.table, searched.not_tried)
    about = replace(
        about, branches=branches, searched=searched.summary, undecided=searched.search.undecided_text()
    )
    return PairRun(user.pair, [*comparisons, *further], timings, privacy, about, files, notes)


def _assess_all(assessor: Assessor, sources: Sequence[DataSource]) -> list[tuple[DataSource, Assessment]]:
    assessed: list[tuple[DataSource, Assessment]] = []
    with progress(len(sources)) as shown:
        for source in sources:
            shown.working_on(f"comparing on {source.name}")
            try:
                found = assessor.assess(source.load(assessor.references.session))
            except NoRecordingError:
                is_old = assessed and assessed[-1][1].evidence.r.is_of_old_recording
                if is_old and source.kind == "user" and not source.is_given:
                    continue  # `assert_matches_r` of release 0.2.0 did not record the complete rows
                raise
            assessor.require_answers(found)
            assessed.append((source, found))
            shown.advance()
    return assessed


@contextmanager
def _new_processes(request: Request) -> Iterator[Processes]:
    with request.references() as references, Worker(request.limits) as worker:
        yield references, worker


def _judgement_when_timed(found: Judgement, *, resampled: bool) -> Judgement | None:
    """Give the verdict that the timings carry, or None to have the timed answers judged themselves."""
    if not resampled:
        return found
    if found.verdict is Verdict.EQUIVALENT:
        return Judgement(Verdict.UNCHECKED, "The draws differ, so one seed at this size proves nothing.")
    return None


def _sources(request: Request, user: UserPair) -> tuple[Sequence[DataSource], list[str]]:
    table, weighted = request.table, user.pair.takes_weights
    if table is None:
        return user.built_in_inputs or [inputs.SMALL], []
    if not user.built_in_inputs:
        return table.sources(takes_weights=weighted), []
    like = user.built_in_inputs[0].load(RSession(disabled=True))
    if like.x.ndim == 1 and not like.others:
        return [source for column in table.columns() for source in column.sources(takes_weights=weighted)], []
    assert user.built_in is not None
    return user.built_in_inputs, [
        f"{user.built_in.name} takes no table: it ran on its own inputs, and NOT on {table.name}."
    ]
