"""Judges a user's pair on one data set: seed by seed, and failing that, across seeds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from msgspec import structs

from harness.catalogue.pair import Case
from harness.catalogue.quantities import FLAGS
from harness.data.dataset import Dataset, DataSource
from harness.errors import UsageError
from harness.own.equivalence import RUNS, judge_equivalence
from harness.own.hints import hints
from harness.own.pairing import OwnPair
from harness.ports import run_port_in
from harness.validation.comparison import case_result
from harness.validation.diagnosis import diagnose
from harness.validation.judging import compared_quantities
from harness.validation.references import References
from harness.validation.results import CaseResult, Equivalence, Origin
from harness.validation.running import Run, run_case
from harness.validation.verdicts import Verdict
from native.rstream import seeded_stream, uniforms
from rbridge import Outcome, Status, Worker


@dataclass(frozen=True)
class Assessment(Run):
    """The run of the first seed at which the two part, else of the last."""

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
            run = run_case(self.own.pair, data, {"seed": seed}, self.references, worker=self.worker)
            self._require_r(run.evidence.theirs, run.origin, seed)
            if run.evidence.ours.status is Status.UNAVAILABLE:
                raise UsageError(run.evidence.ours.message)
            r_runs.append(run.evidence.theirs)
            if run.judgement.verdict is not Verdict.IDENTICAL:
                break
        found = Assessment(**vars(run), r_runs=r_runs)
        parted = run.judgement.verdict is Verdict.DIFFERS and run.evidence.has_flags
        # A recording must also serve a port that, one day, no longer shares R's draws.
        if (parted or self.references.record_to) and r_runs[-1].answered and self._r_is_random(data):
            r_runs = [self._ask_r(data, seed) for seed in range(1, RUNS + 1)]
            return self._across_seeds(replace(found, r_runs=r_runs)) if parted else found
        return found

    def result(self, source: DataSource, found: Assessment) -> CaseResult:
        evidence, verdict, diagnosis = found.evidence, found.judgement.verdict, None
        settings = evidence.settings
        if verdict is Verdict.IDENTICAL and self.own.pair.seeded:
            settings = {"seeds": ", ".join(map(str, self.seeds))}
        if verdict in (Verdict.DIFFERS, Verdict.EQUIVALENT):
            r_flags = [run.answer["outliers"] for run in found.r_runs if run.answered]
            more = hints(self.own, evidence, self.worker.limits.threads) if verdict is Verdict.DIFFERS else ()
            diagnosis = diagnose(evidence, found.judgement, r_flags, more)
        result = case_result(self.own.pair, Case(source, settings), found)
        return structs.replace(result, equivalence=found.equivalence, diagnosis=diagnosis)

    def require_answers(self, found: Assessment) -> None:
        """On the user's own data, a result that cannot be read is a mistake in the call, not a verdict."""
        pair, evidence = self.own.pair, found.evidence
        for name, side in ((pair.title, evidence.ours), (pair.reference.name, evidence.theirs)):
            if side.status is Status.UNREADABLE:
                raise UsageError(f"The result of {name} cannot be compared: {side.message}")

    def _ask_r(self, data: Dataset, seed: int) -> Outcome:
        theirs, origin = self.references.ask(self.own.pair.reference, data, {"seed": seed})
        self._require_r(theirs, origin, seed)
        return theirs

    def _require_r(self, theirs: Outcome, origin: Origin, seed: int) -> None:
        name = self.own.pair.reference.name
        if origin == "none" and self.replaying:
            raise UsageError(
                f"{self.references.recordings} holds no answer of {name} for these data, this script, "
                f"this mapping and seed {seed}.",
                "Record again where R runs, with --record.",
            )
        if origin == "none" and not self.own.r_is_built_in and self.references.session.start() is None:
            raise UsageError(f"{name} cannot be loaded: {theirs.message}")

    def _r_is_random(self, data: Dataset) -> bool:
        if self.own.r_is_built_in:
            return self.own.pair.seeded
        # A script that draws nothing leaves the stream untouched; one that seeds itself ends it alike.
        first, second = (
            self._ask_r(data, seed).answer.get("next_uniform", np.zeros(1))[0] for seed in (1, 2)
        )
        return bool(first != uniforms(seeded_stream(1), 1)[0] and first != second)

    def _across_seeds(self, found: Assessment) -> Assessment:
        evidence, ours = found.evidence, []
        if not all(run.answered for run in found.r_runs):
            return found
        for seed in range(RUNS + 1, 2 * RUNS + 1):
            ours.append(run_port_in(self.worker, self.own.pair.port, evidence.data, {"seed": seed}))
            if not ours[-1].answered:
                failure = f"With seed {seed}, Python ({ours[-1].status}): {ours[-1].message}"
                return replace(found, judgement=replace(found.judgement, explanation=failure))
        answers = [run.answer for run in ours], [run.answer for run in found.r_runs]
        equivalence = judge_equivalence(*answers, compared_quantities(self.own.pair, evidence))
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
        quantities = compared_quantities(self.own.pair, found.evidence)
        x, theirs = found.evidence.data.x, found.evidence.theirs.answer
        agreeing = [
            q for q, measured in zip(quantities, found.judgement.quantities, strict=True) if measured.agrees
        ]
        return any(
            sum(q.errors(run.answer, theirs, x).max() <= q.tolerance for run in found.r_runs) <= 1
            and q is not FLAGS
            for q in agreeing
        )
