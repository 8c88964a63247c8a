"""Judges a user's pair on one data set: seed by seed, and failing that, across seeds."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from itertools import islice, product

import numpy as np

from harness._support.results import Record
from harness.catalogue.pair import Case, Evidence, Pair
from harness.catalogue.quantities import FLAGS
from harness.data.dataset import Dataset, DataSource
from harness.errors import UsageError
from harness.own.equivalence import RUNS, Equivalence, judge_equivalence
from harness.own.pairing import OwnPair
from harness.ports import Port, run_port, run_port_in
from harness.validation.comparison import evidence_record
from harness.validation.diagnosis import diagnose
from harness.validation.diagnosis.finding import Finding
from harness.validation.references import NO_RECORDING, Origin, References
from harness.validation.running import r_signs
from harness.validation.verdicts import Judgement, Verdict, judge
from native.rstream import seeded_stream, uniforms
from rbridge import Outcome, Status, Worker

_MOST_SIGN_PATTERNS = 256


@dataclass(frozen=True)
class Assessment:
    judgement: Judgement
    evidence: Evidence  # of the first seed at which the two part, else of the last
    origin: Origin
    r_runs: Sequence[Outcome]
    equivalence: Equivalence | None = None


@dataclass(frozen=True)
class Assessor:
    own: OwnPair
    references: References
    worker: Worker
    seeds: Sequence[int]
    replaying: bool = False

    def assess(self, data: Dataset) -> Assessment:
        r_runs: list[Outcome] = []
        for seed in self.seeds if self.own.pair.seeded else self.seeds[:1]:
            theirs, origin = self._ask_r(data, seed)
            r_runs.append(theirs)
            evidence = Evidence(data, {"seed": seed}, self._run_port(data, seed, theirs), theirs)
            judgement = judge(self._shared(evidence), evidence)
            if judgement.verdict is not Verdict.IDENTICAL:
                break
        found = Assessment(judgement, evidence, origin, r_runs)
        parted = judgement.verdict is Verdict.DIFFERS and evidence.has_flags
        # A recording must also serve a port that, one day, no longer shares R's draws.
        if (parted or self.references.record_to) and theirs.answered and self._r_is_random(data):
            r_runs = [self._ask_r(data, seed)[0] for seed in range(1, RUNS + 1)]
            return self._across_seeds(replace(found, r_runs=r_runs)) if parted else found
        return found

    def record(self, source: DataSource, found: Assessment) -> Record:
        evidence = found.evidence
        if found.judgement.verdict is Verdict.IDENTICAL and self.own.pair.seeded:
            settings = {"seeds": ", ".join(map(str, self.seeds))}
        else:
            settings = dict(evidence.settings)
        record = evidence_record(
            self.own.pair, Case(source, settings), evidence, found.judgement, found.origin
        )
        if found.equivalence is not None:
            record["equivalence"] = asdict(found.equivalence)
        if found.judgement.verdict in (Verdict.DIFFERS, Verdict.EQUIVALENT):
            r_flags = [run.answer["outliers"] for run in found.r_runs if run.answered]
            hints = self._hints(evidence) if found.judgement.verdict is Verdict.DIFFERS else ()
            record["diagnosis"] = diagnose(evidence, found.judgement, r_flags, hints)
        return record

    def require_answers(self, found: Assessment) -> None:
        """On the user's own data, a result that cannot be read is a mistake in the call, not a verdict."""
        pair, evidence = self.own.pair, found.evidence
        for name, side in ((pair.title, evidence.ours), (pair.reference.name, evidence.theirs)):
            if side.status is Status.UNREADABLE:
                raise UsageError(f"The result of {name} cannot be compared: {side.message}")

    def _ask_r(self, data: Dataset, seed: int) -> tuple[Outcome, Origin]:
        reference = self.own.pair.reference
        theirs, origin = self.references.ask(reference, data, {"seed": seed} if self.own.pair.seeded else {})
        if origin == "none" and self.replaying:
            raise UsageError(
                f"{self.references.recordings} holds no answer of {reference.name} for these data, this script, "
                f"this mapping and seed {seed}. Record again where R runs, with --record."
            )
        if origin == "none" and not self.own.r_is_built_in and self.references.session.start() is None:
            raise UsageError(
                f"{reference.name} cannot be loaded: {theirs.message.removeprefix(NO_RECORDING)}"
            )
        return theirs, origin

    def _run_port(self, data: Dataset, seed: int, theirs: Outcome) -> Outcome:
        pair = self.own.pair
        ours = run_port_in(self.worker, pair.port, data, {"seed": seed, **r_signs(pair, theirs)})
        if ours.status is Status.UNAVAILABLE:
            raise UsageError(ours.message)
        return ours

    def _shared(self, evidence: Evidence) -> Pair:
        """The flags, and whatever else both sides return."""
        both = evidence.ours.answer.keys() & evidence.theirs.answer.keys()
        pair = self.own.pair
        return replace(pair, quantities=tuple(q for q in pair.quantities if q.name in both or q is FLAGS))

    def _r_is_random(self, data: Dataset) -> bool:
        if self.own.r_is_built_in:
            return self.own.pair.seeded
        # A script that draws nothing leaves the stream untouched; one that seeds itself ends it alike.
        first, second = (
            self._ask_r(data, seed)[0].answer.get("next_uniform", np.zeros(1))[0] for seed in (1, 2)
        )
        return bool(first != uniforms(seeded_stream(1), 1)[0] and first != second)

    def _across_seeds(self, found: Assessment) -> Assessment:
        evidence, ours = found.evidence, []
        if not all(run.answered for run in found.r_runs):
            return found
        for seed in range(RUNS + 1, 2 * RUNS + 1):
            ours.append(self._run_port(evidence.data, seed, Outcome(status=Status.UNAVAILABLE)))
            if not ours[-1].answered:
                failure = f"With seed {seed}, Python ({ours[-1].status}): {ours[-1].message}"
                return replace(found, judgement=replace(found.judgement, explanation=failure))
        answers = [run.answer for run in ours], [run.answer for run in found.r_runs]
        equivalence = judge_equivalence(*answers, self._shared(evidence).quantities)
        if equivalence.objection:
            judgement = replace(
                found.judgement, explanation=f"{found.judgement.explanation} {equivalence.objection}"
            )
        elif self._shares_draws(found):
            return found
        else:
            explanation = (
                f"Not the same draws, but over {RUNS} seeds no farther from R than R is from itself."
            )
            judgement = replace(found.judgement, verdict=Verdict.EQUIVALENT, explanation=explanation)
        return replace(found, judgement=judgement, equivalence=equivalence)

    def _shares_draws(self, found: Assessment) -> bool:
        """A port that matches R seed for seed in something that varies with the seed is held to equality."""
        quantities = self._shared(found.evidence).quantities
        x, theirs = found.evidence.data.x, found.evidence.theirs.answer
        agreeing = [
            q for q, measured in zip(quantities, found.judgement.quantities, strict=True) if measured.agrees
        ]
        return any(
            sum(q.errors(run.answer, theirs, x).max() <= q.tolerance for run in found.r_runs) <= 1
            and q is not FLAGS
            for q in agreeing
        )

    def _hints(self, evidence: Evidence) -> Iterator[Finding]:
        """What our own port of the method can tell about the side that is not built in."""
        built_in = self.own.built_in
        if built_in is None or not evidence.has_flags:
            return
        side, theirs = (
            ("The port", evidence.ours) if self.own.r_is_built_in else ("The R code", evidence.theirs)
        )
        settings = dict(self.own.pair.reference.identity) if self.own.r_is_built_in else {}
        settings |= evidence.settings if built_in.seeded else {}
        data = evidence.data if built_in.takes_weights else Dataset({"x": evidence.data.x})

        def reproduces(port: Port, **more: object) -> bool:
            ours = run_port(port, data, settings | more, threads=self.worker.limits.threads)
            unsigned = {name: values for name, values in ours.answer.items() if name != "eigenvectors"}
            trial = Evidence(data, settings, replace(ours, answer=unsigned), theirs)
            return judge(self._shared(trial), trial).verdict is Verdict.IDENTICAL

        if built_in.default and built_in.default != built_in.port and reproduces(built_in.default):
            departures = (
                "; ".join(d.name for d in built_in.departures if d.applies(data, settings)) or "see the docs"
            )
            text = f"{side} follows the published method, from which {built_in.reference.name} departs"
            yield Finding("published method", f"{text}: {departures}.")
        elif built_in.takes_signs and not reproduces(built_in.port, **r_signs(built_in, evidence.theirs)):
            patterns = islice(product((1, -1), repeat=data.x.shape[1]), _MOST_SIGN_PATTERNS)
            if any(reproduces(built_in.port, signs=signs) for signs in patterns):
                text = f"{side} is exactly {built_in.reference.name} under other signs of the eigenvectors"
                yield Finding(
                    "eigenvector signs", f"{text}. LAPACK picks them, and the result depends on them."
                )
        if self.own.r_is_built_in:
            for known in built_in.known:
                with suppress(KeyError):
                    if known.applies(evidence):
                        yield Finding(
                            "known fault of R", f"{known.name}, and this input meets its conditions."
                        )
