"""Judges a user's pair on one input, under each seed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

from msgspec import structs

from harness.catalogue.data.dataset import Dataset, DataSource
from harness.catalogue.pair import Case, Evidence, Settings
from harness.catalogue.port import run_port_in
from harness.errors import UsageError
from harness.porting.core.comparison import case_result
from harness.porting.core.fold import Standing, rank
from harness.porting.core.references import References
from harness.porting.core.results import CaseResult, Equivalence, Origin
from harness.porting.core.running import Run, run_case
from harness.porting.diagnosis.job import diagnose
from harness.porting.user_code.equivalence import RUNS
from harness.porting.user_code.hints import hints
from harness.porting.user_code.other_draws import SeededRuns
from harness.porting.user_code.pairing import UserPair
from harness.porting.user_code.reruns import subject_of
from harness.porting.verdicts import Verdict
from native.rstream import seeded_stream, uniforms
from rbridge import Outcome, Status, Worker


class NoRecordingError(UsageError):
    pass


@dataclass(frozen=True)
class Assessment(Run):
    """The run, among those of all seeds, that decides the verdict."""

    r_runs: Sequence[Outcome] = ()  # under the seeds that were tried
    equivalence: Equivalence | None = None
    agreeing: Sequence[Evidence] = ()  # the runs that a named cause must not spoil
    runs: Sequence[Run] = ()  # under each seed


@dataclass(frozen=True)
class Assessor:
    user: UserPair
    references: References
    worker: Worker
    seeds: Sequence[int]
    replaying: bool = False

    @property
    def is_barred(self) -> bool:
        """Whether a side has acted outside its throwaway folder, and so is not run again."""
        return bool(self.worker.outside or self.references.session.outside)

    def assess(self, data: Dataset) -> Assessment:
        many_runs = cache(partial(self._many_runs, data))
        found: list[Assessment] = []
        for seed in self.seeds if self.user.pair.seeded else self.seeds[:1]:
            try:
                run = self._run(data, seed, found[-1] if found else None)
            except NoRecordingError:
                # Release 0.2.0 recorded no further seed once R had stopped, or had run under many.
                is_old = found and found[-1].evidence.r.is_of_old_recording
                if is_old and (found[-1].equivalence or not found[-1].evidence.r.answered):
                    break
                raise
            is_different = run.judgement.verdict is Verdict.DIFFERS and run.evidence.has_flags
            # A recording must also serve a port that, one day, no longer shares R's draws.
            is_recorded = self.references.record_to and "outliers" in run.evidence.r.answer
            if (is_different or is_recorded) and (runs := many_runs()) and is_different:
                judgement, equivalence = runs.judge(run)
                run = replace(run, judgement=judgement, equivalence=equivalence, r_runs=runs.r)
            found.append(run)
            if self._is_settled(run):
                break
        deciding = min(found, key=_weight)
        agreeing = [run.evidence for run in found if run.judgement.verdict is Verdict.IDENTICAL]
        r_runs = deciding.r_runs or [run.evidence.r for run in found]
        return replace(
            deciding, runs=found, r_runs=r_runs, agreeing=agreeing if _drew(deciding) else agreeing[:1]
        )

    def result(self, source: DataSource, found: Assessment, agreeing: Sequence[Evidence] = ()) -> CaseResult:
        """Describe and diagnose an assessment. `agreeing` are the pair's runs that a cause must not spoil."""
        evidence, verdict, diagnosis = found.evidence, found.judgement.verdict, None
        settings = evidence.settings
        if verdict is Verdict.IDENTICAL and self.user.pair.seeded:
            settings = {**self.user.settings, "seeds": ", ".join(map(str, self.seeds))}
        if verdict in (Verdict.DIFFERS, Verdict.ACCEPTED, Verdict.EQUIVALENT):
            r_flags = [run.answer["outliers"] for run in found.r_runs if "outliers" in run.answer]
            more = (
                ()
                if verdict is Verdict.EQUIVALENT
                else hints(self.user, evidence, self.worker.limits.threads)
            )
            subject = subject_of(
                self.user.pair,
                found,
                agreeing,
                self.references,
                self.worker,
                is_safe_to_vary=self.user.conventions.safe_to_vary,
            )
            diagnosis = diagnose(evidence, subject.judgement, r_flags, more, subject)
        result = case_result(self.user.pair, Case(source, settings), found)
        return structs.replace(result, equivalence=found.equivalence, diagnosis=diagnosis)

    def require_answers(self, found: Assessment) -> None:
        """Refuse a result that cannot be read. On the user's own data, that is a mistake in the call."""
        pair, evidence = self.user.pair, found.evidence
        for name, side in ((pair.title, evidence.python), (pair.reference.name, evidence.r)):
            if side.status is Status.UNREADABLE:
                raise UsageError(f"The result of {name} cannot be compared: {side.message}")

    def _run(self, data: Dataset, seed: int, last: Run | None) -> Assessment:
        settings = self._settings(seed)
        run = run_case(self.user.pair, data, settings, self.references, worker=self.worker, last=last)
        self._require_r(run.evidence.r, run.origin, seed)
        if run.evidence.python.status is Status.UNCALLABLE:
            raise UsageError(run.evidence.python.message)
        return Assessment(**vars(run))

    def _is_settled(self, run: Assessment) -> bool:
        """Whether further seeds would only cost time, or must not be run."""
        if run.origin == "none" or self.is_barred:
            return True
        return run.judgement.verdict is Verdict.DIFFERS and not self.references.record_to

    def _many_runs(self, data: Dataset) -> SeededRuns | None:
        """Run R under many seeds, if it draws at random. The port follows when it is needed."""
        if self.is_barred or not self._r_is_random(data):
            return None
        r_runs = [self._ask_r(data, seed) for seed in range(1, RUNS + 1)]
        port = self.user.pair.port_for(r_runs[0])
        return SeededRuns(
            self.user.pair,
            data,
            r_runs,
            lambda seed: run_port_in(self.worker, port, data, self._settings(seed)),
        )

    def _r_is_random(self, data: Dataset) -> bool:
        if self.user.r_is_built_in:
            return self.user.pair.seeded
        first, second = (self._ask_r(data, seed).facts for seed in (1, 2))
        if not (first and second and first.drew_random):
            return False
        # A script that draws nothing leaves the stream untouched, and one that seeds itself ends it alike.
        return first.next_uniform not in (uniforms(seeded_stream(1), 1)[0], second.next_uniform)

    def _settings(self, seed: int) -> Settings:
        return {**self.user.settings, "seed": seed}

    def _ask_r(self, data: Dataset, seed: int) -> Outcome:
        r, origin = self.references.ask(self.user.pair.reference, data, self._settings(seed))
        self._require_r(r, origin, seed)
        return r

    def _require_r(self, r: Outcome, origin: Origin, seed: int) -> None:
        name = self.user.pair.reference.name
        if origin == "none" and self.replaying and not self.references.session.outside:
            raise NoRecordingError(
                f"{self.references.recordings} holds no answer of {name} for these data, this script, "
                f"this mapping and seed {seed}.",
                "Record again where R runs, with --record.",
            )
        if r.status is Status.UNCALLABLE:
            raise UsageError(f"{name} cannot be called: {r.message}")


def _weight(run: Run) -> tuple[tuple[bool, int], int]:
    """Order runs as the fold orders cases. Of accepted ones, that with the most differing entries leads."""
    found = run.judgement
    is_open = found.verdict in (Verdict.UNCHECKED, Verdict.NOT_COMPARED) and not found.has_no_evidence
    return rank(Standing(found.verdict, is_open)), -sum(quantity.differing for quantity in found.quantities)


def _drew(run: Run) -> bool:
    facts = run.evidence.r.facts
    return facts is None or facts.drew_random
