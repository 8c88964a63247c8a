"""Times one pair over its cases, and checks the answers that the timed processes give."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial

from msgspec.structs import asdict

from harness._support.compiling import notice_an_empty_cache
from harness.catalogue.data.dataset import Dataset
from harness.catalogue.pair import Evidence, Pair, Peer, Timed
from harness.catalogue.port import run_port_in
from harness.porting.core.comparison import judged, split_flags
from harness.porting.core.references import References
from harness.porting.core.request import Request
from harness.porting.core.results import PeerFlags, PeerTimer, RecordedRun, Timing
from harness.porting.core.running import Run, r_signs, run_case
from harness.porting.core.timing.race import FULL, GLANCE, LONG_PORT_SECONDS, QUICK, Contestant, Effort, race
from harness.porting.verdicts import Judgement, Verdict
from rbridge import Status, Worker

_MOST_USER_REPEATS = 15


@contextmanager
def pair_bench(pair: Pair, request: Request) -> Iterator["PairBench"]:
    """Every side gets a fresh process, so the first case also shows each one's cold start."""
    if pair.port.is_ours:
        notice_an_empty_cache()
    with request.references() as references, Worker(request.limits) as port, Worker(request.limits) as peers:
        yield PairBench(pair, references, port, peers, effort_of(pair, request))


def effort_of(pair: Pair, request: Request) -> Effort:
    effort = FULL if request.full else GLANCE if request.at_a_glance else QUICK
    if pair.port.is_ours:
        return effort
    # A user's code gets fresh data for every call, which can take far longer than the call.
    return replace(effort, most_repeats=min(effort.most_repeats, _MOST_USER_REPEATS))


@dataclass
class PairBench:
    pair: Pair
    references: References
    port_worker: Worker
    peer_worker: Worker
    effort: Effort
    cold: bool = True

    def time(
        self, timed: Timed, across_seeds: Judgement | None = None, earlier: Sequence[Run] = ()
    ) -> Timing:
        """Time one case. `across_seeds` is the verdict of a port that cannot be judged on one seed.

        `earlier` are runs that these processes have made of its data, the first of them with its settings.
        """
        pair, case = self.pair, timed.case
        data = earlier[0].evidence.data if earlier else case.source.load(self.references.session)
        reference = Contestant(pair.reference.name, self.cold, self.effort.measures_memory)
        name = "outlierbench" if pair.port.is_ours else pair.title
        port = Contestant(name, self.cold, self.effort.measures_memory, LONG_PORT_SECONDS)
        if len(earlier) > 1 and all(map(_is_answered_live, earlier)):
            run = earlier[0]
            self._resume(reference, port, [run.evidence for run in earlier])
        else:
            run = run_case(
                pair,
                data,
                case.settings,
                replace(self.references, record_to=None, rerun_slow=False),
                slow=case.slow,
                worker=self.port_worker,
                start_r=reference.warm_up,
                start_port=port.warm_up,
            )
        if port.first.status is Status.CRASHED and pair.port.is_ours:
            raise RuntimeError(f"{pair.name} crashed on {case.source.name}:\n{port.first.printed}")
        rivals = [(peer, Contestant(peer.name, self.cold)) for peer in pair.peers if len(data.x) in peer.rows]
        for peer, rival in rivals:
            rival.warm_up(partial(run_port_in, self.peer_worker, peer.port, data, case.settings))
        self.cold = False
        race([reference, port, *(rival for _, rival in rivals)], self.effort)

        judgement, r, recorded_run = across_seeds or run.judgement, run.evidence.r, None
        if run.origin == "recorded" and case.slow and r.seconds:
            recorded_run = RecordedRun(seconds=r.seconds[0], added_bytes=r.added_bytes)
        # A wrong answer has no speed.
        speed_up, extremes = (
            (None, None) if judgement.verdict is Verdict.DIFFERS else port.lead_over(reference)
        )
        return Timing(
            **asdict(judged(pair, case, data, judgement, run.origin)),
            series=timed.series,
            target=timed.target,
            memory_target_mb=timed.memory_target_mb,
            port=port.timer(),
            reference=reference.timer(),
            peers=tuple(_peer_timer(peer, rival, port, data) for peer, rival in rivals),
            recorded_run=recorded_run,
            speed_up=speed_up,
            speed_up_range=extremes,
        )

    def _resume(self, reference: Contestant, port: Contestant, earlier: Sequence[Evidence]) -> None:
        pair, first = self.pair, earlier[0]
        r_call = self.references.call(pair.reference, first.data, first.settings)
        reference.resume(r_call, [evidence.r for evidence in earlier])
        settings = {**first.settings, **r_signs(pair, first.r)}
        python_call = partial(run_port_in, self.port_worker, pair.port_for(first.r), first.data, settings)
        port.resume(python_call, [evidence.python for evidence in earlier])


def _is_answered_live(run: Run) -> bool:
    return run.origin == "live" and run.evidence.r.answered and run.evidence.python.answered


def _peer_timer(peer: Peer, rival: Contestant, port: Contestant, data: Dataset) -> PeerTimer:
    flags = None
    if port.first.answered and "outliers" in rival.first.answer:
        split = split_flags(data, port.first, rival.first)
        flags = PeerFlags(both=split.both, peer_only=split.r_only, ours_only=split.python_only)
    speed_up, extremes = port.lead_over(rival)
    return PeerTimer(
        **asdict(rival.timer()),
        note=peer.note,
        target=peer.target,
        speed_up=speed_up,
        speed_up_range=extremes,
        flags=flags,
    )
