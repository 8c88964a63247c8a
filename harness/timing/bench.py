"""Times one pair over its cases, and checks the answers of the very calls that were timed."""

import time
from collections.abc import Iterator, Sequence
from functools import partial

from harness.catalogue.pair import Evidence, Pair, Peer, Settings, Timed
from harness.data.dataset import Dataset
from harness.ports import Port, run_port
from harness.recordings import SHIPPED, load_recording, recording_path
from harness.results import Record
from harness.timing.race import Contestant, Effort, race
from harness.validation.comparison import case_record, r_signs, split_flags
from harness.validation.references import run_live
from harness.validation.verdicts import Verdict, judge
from rbridge import Limits, Outcome, RSession, Status, Worker

# Compiling the kernels happens once per installation, and is not part of any limit.
_COMPILE_SECONDS = 300.0


def bench_pair(
    pair: Pair, cases: Sequence[Timed], limits: Limits, effort: Effort, *, without_r: bool = False
) -> Iterator[Record]:
    """Every side gets a fresh process, so the first case also shows each one's cold start."""
    with RSession(limits, disabled=without_r) as session, Worker(limits) as ours, Worker(limits) as peers:
        for timed in cases:
            yield _bench_case(pair, timed, effort, session, ours, peers, cold=timed is cases[0])


def _bench_case(
    pair: Pair, timed: Timed, effort: Effort, session: RSession, ours: Worker, peers: Worker, *, cold: bool
) -> Record:
    case = timed.case
    data = case.source.load(session)

    def run_reference(repeats: int, measure_memory: bool) -> Outcome:
        if case.slow:
            return Outcome(status=Status.UNAVAILABLE, message="not run: R needs too much time or memory")
        return run_live(session, pair.reference, data, case.settings, repeats, measure_memory)

    reference = Contestant(pair.reference.name, run_reference)
    cold_starts = {"reference": _seconds_to_answer(reference)} if cold else {}
    reference.warm_up()
    recorded = None
    if reference.first.status is Status.UNAVAILABLE:
        recorded = load_recording(recording_path(SHIPPED, pair.reference.name, data, case.settings))
    theirs = recorded or reference.first

    settings = {**case.settings, **r_signs(pair, theirs)}
    port = Contestant("outlierbench", partial(_run_in, ours, pair.port, data, settings))
    cold_starts |= {"port": _seconds_to_answer(port)} if cold else {}
    rivals = [
        (peer, Contestant(peer.name, partial(_run_in, peers, peer.port, data, case.settings)))
        for peer in pair.peers
        if len(data.x) <= peer.most_rows
    ]
    others = [port, *(rival for _, rival in rivals)]
    for contestant in others:
        contestant.warm_up()
    race([reference, *others], effort)

    judgement = judge(pair, Evidence(data, case.settings, port.first, theirs))
    record = case_record(pair, case, data) | {
        "series": timed.series,
        "target": timed.target,
        "memory_target_mb": timed.memory_target_mb,
        "verdict": judgement.verdict,
        "explanation": judgement.explanation,
        "origin": "recorded" if recorded else "none" if judgement.verdict is Verdict.NOT_COMPARED else "live",
        "port": port.record(),
        "reference": reference.record(),
        "peers": [_peer_record(peer, rival, port, data) for peer, rival in rivals],
        "cold_start_seconds": cold_starts,
    }
    if recorded and case.slow and recorded.seconds:
        record["recorded_run"] = {"seconds": recorded.seconds[0], "added_bytes": recorded.added_bytes}
    if judgement.verdict is not Verdict.DIFFERS:
        record |= _speed_up(reference, port)
    return record


def _run_in(
    worker: Worker, port: Port, data: Dataset, settings: Settings, repeats: int, measure_memory: bool
) -> Outcome:
    arguments = (port, data, settings, repeats, measure_memory, worker.limits.threads)
    return worker.call(run_port, *arguments, grace=0.0 if worker.running else _COMPILE_SECONDS)


def _seconds_to_answer(contestant: Contestant) -> float | None:
    """From no process at all to the first answer."""
    began = time.perf_counter()
    answered = contestant.run(1, False).answered
    return time.perf_counter() - began if answered else None


def _speed_up(slower: Contestant, port: Contestant) -> Record:
    if slower.failure or port.failure:
        return {}
    return {
        "speed_up": slower.record()["seconds"] / port.record()["seconds"],
        "speed_up_range": [min(slower.rounds) / max(port.rounds), max(slower.rounds) / min(port.rounds)],
    }


def _peer_record(peer: Peer, rival: Contestant, port: Contestant, data: Dataset) -> Record:
    record = rival.record() | {"note": peer.note} | _speed_up(rival, port)
    if port.first.answered and rival.first.answered:
        flags = split_flags(data, port.first, rival.first)
        record["flags"] = {
            "both": flags["both"],
            "peer_only": flags["r_only"],
            "ours_only": flags["python_only"],
        }
    return record
