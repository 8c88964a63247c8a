"""Times one pair over its cases, and checks the answers that the timed processes give."""

from dataclasses import asdict
from functools import partial
from typing import Self

from harness._support.results import Record
from harness.catalogue.pair import Case, Evidence, Pair, Peer, Timed
from harness.data.dataset import Dataset
from harness.ports import run_port_in
from harness.validation.comparison import case_record, split_flags
from harness.validation.recordings import SHIPPED, load_recording
from harness.validation.references import recording_of, run_live
from harness.validation.running import r_signs
from harness.validation.timing.race import Contestant, Effort, race
from harness.validation.verdicts import Judgement, Verdict, judge
from rbridge import Limits, Outcome, RSession, Status, Worker


class PairBench:
    """Every side gets a fresh process, so the first case also shows each one's cold start."""

    def __init__(self, pair: Pair, limits: Limits, effort: Effort, *, without_r: bool = False) -> None:
        self._pair, self._effort = pair, effort
        self._r = RSession(limits, disabled=without_r)
        self._ours, self._peers = Worker(limits), Worker(limits)
        self._cold = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for process in (self._r, self._ours, self._peers):
            process.close()

    def time(self, timed: Timed, judged: Judgement | None = None) -> Record:
        """`judged` is a verdict over many seeds, for a port that cannot be judged on one."""
        pair, case = self._pair, timed.case
        data = case.source.load(self._r)
        reference = Contestant(pair.reference.name, partial(self._run_reference, case, data))
        reference.warm_up(cold=self._cold)
        recorded = None
        if reference.first.status is Status.UNAVAILABLE:
            recorded = load_recording(recording_of(SHIPPED, pair.reference, data, case.settings))
        theirs = recorded or reference.first

        settings = {**case.settings, **r_signs(pair, theirs)}
        port = Contestant(
            "outlierbench", partial(run_port_in, self._ours, pair.port_for(theirs), data, settings)
        )
        rivals = {
            peer.name: Contestant(
                peer.name, partial(run_port_in, self._peers, peer.port, data, case.settings)
            )
            for peer in pair.peers
            if len(data.x) in peer.rows
        }
        for contestant in (port, *rivals.values()):
            contestant.warm_up(cold=self._cold)
        self._cold = False
        if port.first.status is Status.CRASHED and pair.port.is_ours:
            raise RuntimeError(f"{pair.name} crashed on {case.source.name}:\n{port.first.printed}")
        race([reference, port, *rivals.values()], self._effort)

        rerun = partial(self._run_reference, case, repeats=1, measure_memory=False)
        judgement = judged or judge(pair, Evidence(data, case.settings, port.first, theirs, rerun))
        ran_live = reference.first.status is not Status.UNAVAILABLE
        record = case_record(pair, case, data) | asdict(judgement)
        record |= {"series": timed.series, "target": timed.target, "memory_target_mb": timed.memory_target_mb}
        record |= {
            "origin": "live" if ran_live else "recorded" if recorded else "none",
            "port": port.record(),
            "reference": reference.record(),
            "peers": [
                _peer_record(peer, rivals[peer.name], port, data)
                for peer in pair.peers
                if peer.name in rivals
            ],
        }
        if recorded and case.slow and recorded.seconds:
            record["recorded_run"] = {"seconds": recorded.seconds[0], "added_bytes": recorded.added_bytes}
        # A wrong answer has no speed.
        return record if judgement.verdict is Verdict.DIFFERS else record | _speed_up(reference, port)

    def _run_reference(self, case: Case, data: Dataset, repeats: int, measure_memory: bool) -> Outcome:
        if case.slow:
            return Outcome(
                status=Status.UNAVAILABLE, message="not run: it would pass the time or memory limit"
            )
        return run_live(self._r, self._pair.reference, data, case.settings, repeats, measure_memory)


def _speed_up(slower: Contestant, port: Contestant) -> Record:
    if slower.failure or port.failure:
        return {}
    return {
        "speed_up": slower.record()["seconds"] / port.record()["seconds"],
        "speed_up_range": [min(slower.rounds) / max(port.rounds), max(slower.rounds) / min(port.rounds)],
    }


def _peer_record(peer: Peer, rival: Contestant, port: Contestant, data: Dataset) -> Record:
    record = rival.record() | {"note": peer.note, "target": peer.target} | _speed_up(rival, port)
    if port.first.answered and "outliers" in rival.first.answer:
        flags = split_flags(data, port.first, rival.first)
        record["flags"] = {
            "both": flags["both"],
            "peer_only": flags["r_only"],
            "ours_only": flags["python_only"],
        }
    return record
