"""The timing protocol: interleaved rounds of contestants that each live in their own process."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import batched
from statistics import median

from msgspec.structs import replace

from harness.catalogue.port import Call, quoted_by
from harness.porting.core.results import Timer
from rbridge import Outcome

# Short calls are repeated inside a round, so that the round outlasts the clock's jitter and cold caches.
ROUND_SECONDS = 0.05
# Past this, one-off costs are lost in the call itself, and the first call counts as a round.
LONG_CALL_SECONDS = 1.5
LONG_PORT_SECONDS = 30.0  # a port's first call may compile it


@dataclass(frozen=True)
class Effort:
    rounds: int
    least_rounds: int
    seconds: float  # a contestant that has used this much, and has its least rounds, sits out the rest
    most_repeats: int = 500  # in a round
    measures_memory: bool = True  # which collects all garbage first, and so takes longer than a short call
    joins_rounds: bool = False  # those of a short call, since asking for each would take longer than it does


GLANCE = Effort(
    rounds=3, least_rounds=1, seconds=0.3, most_repeats=3, measures_memory=False, joins_rounds=True
)
QUICK = Effort(rounds=5, least_rounds=1, seconds=1.0)
FULL = Effort(rounds=9, least_rounds=3, seconds=5.0)


@dataclass
class Contestant:
    name: str
    cold: bool  # its process has yet to start, so that warming up is the wait for a first answer
    measures_memory: bool = True
    long_call: float = LONG_CALL_SECONDS
    run: Call = field(init=False)
    first: Outcome = field(init=False)
    failure: Outcome | None = None
    added_bytes: int | None = None
    cold_start_seconds: float | None = None
    rounds: list[float] = field(default_factory=list)
    _repeats: int = 1

    def warm_up(self, run: Call) -> Outcome:
        self.run = run
        began = time.perf_counter()
        measured = self.first = self._attempt(1, self.measures_memory)
        self.cold_start_seconds = time.perf_counter() - began if self.cold else None
        if self.failure is None and self.first.seconds[0] > self.long_call:
            self.rounds.append(self.first.seconds[0])
        elif self.failure is None:
            measured = self._attempt(1, self.measures_memory)
            self._repeats = _repeats_of(max(measured.seconds, default=0.0))
        self.added_bytes = measured.added_bytes
        return self.first

    def resume(self, run: Call, earlier: Sequence[Outcome]) -> None:
        """Take the `earlier` answers of the same call in place of warming up."""
        self.run, self.first = run, earlier[0]
        seconds = min(outcome.seconds[0] for outcome in earlier)
        if seconds > self.long_call:
            self.rounds.append(seconds)
        self._repeats = _repeats_of(seconds)

    def take_turn(self, effort: Effort) -> None:
        done = len(self.rounds)
        tired = done >= effort.least_rounds and sum(self.rounds) >= effort.seconds
        if self.failure is None and done < effort.rounds and not tired:
            is_short = self._repeats > effort.most_repeats
            rounds = effort.rounds - done if effort.joins_rounds and is_short else 1
            self._repeats = min(self._repeats, effort.most_repeats)
            outcome = self._attempt(rounds * self._repeats, False)
            if outcome.answered:
                self.rounds += map(median, batched(outcome.seconds, self._repeats))

    def _attempt(self, repeats: int, measure_memory: bool) -> Outcome:
        outcome = self.run(repeats, measure_memory)
        if not outcome.answered:
            self.failure = outcome
        return outcome

    def lead_over(self, slower: "Contestant") -> tuple[float, tuple[float, float]] | tuple[None, None]:
        return (None, None) if slower.failure or self.failure else _lead(self.rounds, slower.rounds)

    def timer(self) -> Timer:
        first, last = self.first, self.failure or self.first
        untimed = Timer(
            name=self.name,
            status=last.status,
            message=last.message,
            quoted=quoted_by(last),
            call=first.call,
            versions=dict(first.versions),
        )
        if self.failure:
            return untimed
        return replace(
            untimed,
            seconds=median(self.rounds),
            rounds=tuple(self.rounds),
            calls_per_round=self._repeats,
            first_call_seconds=first.seconds[0],
            cold_start_seconds=self.cold_start_seconds,
            conversion_seconds=first.conversion_seconds,
            added_bytes=self.added_bytes,
        )


def _repeats_of(seconds: float) -> int:
    return math.ceil(ROUND_SECONDS / max(seconds, 1e-4))


def _lead(port: Sequence[float], other: Sequence[float]) -> tuple[float, tuple[float, float]]:
    """The ratio of the median rounds, and its extremes."""
    return median(other) / median(port), (min(other) / max(port), max(other) / min(port))


def race(contestants: Sequence[Contestant], effort: Effort) -> None:
    """Time contestants that are warm. The order alternates, so that drift in the machine favours none."""
    for number in range(effort.rounds):
        for contestant in contestants[:: -1 if number % 2 else 1]:
            contestant.take_turn(effort)
