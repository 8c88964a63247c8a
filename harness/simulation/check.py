"""Some of the study's draws, run again beside the R references: agreement, changed flags and cost."""

import time
from collections import Counter
from collections.abc import Sequence
from itertools import batched

import numpy as np

import native
from harness._support.progress import progress
from harness._support.results import Record
from harness.catalogue import all_pairs
from harness.catalogue.pair import Evidence
from harness.data.dataset import Dataset
from harness.errors import UsageError
from harness.ports import run_port
from harness.simulation.design import Cell, Design, describe
from harness.simulation.draws import Trial, run_draw
from harness.simulation.methods import METHODS
from harness.simulation.tally import mean_and_error
from harness.validation.judging import judge
from harness.validation.references import run_live
from harness.validation.running import r_signs
from harness.validation.verdicts import AGREEMENT, exit_status
from native.methods.generators import Mixture, contaminated_mixture
from native.numerics.arrays import Booleans
from native.rstream import seeded_stream, uniforms
from rbridge import Outcome, RSession, Status

TARGET = 100  # how many times cheaper than R a draw should be
MOST_DRAWS = 10_000
# The sides take turns, so that drift in the machine favours neither.
_DRAWS_PER_TURN = 10
_LISTED = 20


class RCheck:
    def __init__(self, design: Design, count: int, session: RSession) -> None:
        """Refuses at once, and not after the study, if R cannot do its part."""
        self._design, self._session = design, session
        self._draws = _choose_draws(design, count)
        pairs = {pair.name: pair for pair in all_pairs()}
        self._pairs = {name: pairs[METHODS[name].pair] for name in design.levels}
        self._warm_r()

    def _warm_r(self) -> None:
        """R compiles a function on its second call."""
        data = Dataset({"x": contaminated_mixture(50, 3, contamination=0.1).x})
        for pair in self._pairs.values():
            outcome = run_live(self._session, pair.reference, data, {}, repeats=3)
            if outcome.status is Status.UNAVAILABLE:
                raise UsageError(f"--check-r needs {pair.reference.name} in a live R: {outcome.message}")

    def run(self) -> Record:
        found: dict[str, list[Record]] = {name: [] for name in self._pairs}
        whole_seconds = []
        with progress(len(self._draws), even_steps=True) as shown:
            for turn in batched(self._draws, _DRAWS_PER_TURN):
                run_draw(self._design, *turn[-1])  # our side is warm too
                for draw, (seconds, data, trials) in zip(turn, [self._timed(*d) for d in turn], strict=True):
                    shown.working_on("draws checked against R")
                    whole_seconds.append(seconds)
                    for name, trial in trials.items():
                        found[name].append(self._compare(name, *draw, data, trial))
                    shown.advance()
        verdicts = ((name, record["verdict"]) for name, records in found.items() for record in records)
        return {
            "draws": len(self._draws),
            "methods": {name: self._summarise(name, records) for name, records in found.items()},
            "cost": _cost(whole_seconds, found),
            "exit_status": int(exit_status(verdicts)),
        }

    def _timed(self, cell: Cell, replicate: int) -> tuple[float, Mixture, dict[str, Trial]]:
        began = time.perf_counter()
        data, trials = run_draw(self._design, cell, replicate)
        return time.perf_counter() - began, data, trials

    def _compare(self, name: str, cell: Cell, replicate: int, drawn: Mixture, trial: Trial) -> Record:
        method, pair, data = METHODS[name], self._pairs[name], Dataset({"x": drawn.x})
        data_seed, method_seed = self._design.seeds(cell, replicate)
        level = self._design.levels[name] if method.r_takes_level else method.paper_level
        settings = method.settings(level, method_seed)
        theirs = run_live(self._session, pair.reference, data, settings)
        if theirs.status in (Status.TIMED_OUT, Status.OUT_OF_MEMORY, Status.CRASHED):
            self._warm_r()  # these end R, and a cold one would flatter us
        ours = run_port(pair.port_for(theirs), data, {**settings, **r_signs(pair, theirs)})
        judgement = judge(pair, Evidence(data, settings, ours, theirs))
        record: Record = {
            "draw": f"{describe(cell.record())}; data seed {data_seed}, method seed {method_seed}",
            "verdict": judgement.verdict,
            "explanation": judgement.explanation,
            "versions": theirs.versions,
        }
        if trial.fit is None or trial.counts is None or not theirs.answered:
            return record
        flags = _r_flags(theirs, None if level == self._design.levels[name] else trial.fit.cutoff)
        return record | {
            "rows": cell.n,
            "r_only": int((flags & ~trial.fit.outliers).sum()),
            "python_only": int((~flags & trial.fit.outliers).sum()),
            "total_rate_change": trial.counts.total_rate - native.confusion(flags, drawn.outliers).total_rate,
            "seconds": trial.seconds,
            "r_seconds": theirs.seconds[0],
        }

    def _summarise(self, name: str, records: Sequence[Record]) -> Record:
        both = [record for record in records if "rows" in record]
        changes = [record["total_rate_change"] for record in both]
        others = sorted(
            (r for r in records if r["verdict"] not in AGREEMENT), key=lambda r: r["verdict"] != "differs"
        )
        return {
            "reference": self._pairs[name].reference.name,
            "note": self._pairs[name].reference.note,
            "versions": next((record["versions"] for record in records if record["versions"]), {}),
            "verdicts": Counter(record["verdict"] for record in records),
            "exceptions": [
                {key: r[key] for key in ("draw", "verdict", "explanation")} for r in others[:_LISTED]
            ],
            "fitted_by_both": len(both),
            **{count: sum(record[count] for record in both) for count in ("rows", "r_only", "python_only")},
            "draws_changed": sum(record["r_only"] + record["python_only"] > 0 for record in both),
            "total_rate_change": mean_and_error(len(changes), sum(changes), sum(c * c for c in changes)),
        }


def _choose_draws(design: Design, count: int) -> list[tuple[Cell, int]]:
    """The cells in a seeded random order, none taken twice until all have been taken once."""
    cells = design.cells()
    if count > (most := min(MOST_DRAWS, len(cells) * design.replicates)):
        raise UsageError(f"--check-r can take at most {most:,} of this study's draws, not {count:,}.")
    order = uniforms(seeded_stream(design.seed), len(cells)).argsort()
    return [(cells[order[i % len(cells)]], i // len(cells)) for i in range(count)]


def _r_flags(theirs: Outcome, cutoff: float | None) -> Booleans:
    """`cutoff` is for a level that the reference cannot be given. An exact fit has no distances, nor needs them."""
    answer = theirs.answer
    if cutoff is None or "squared_distances" not in answer:
        return np.asarray(answer["outliers"] == 1)
    return answer["squared_distances"] >= cutoff


def _cost(whole_seconds: Sequence[float], found: dict[str, list[Record]]) -> Record | None:
    """Mean seconds over the draws that both sides fitted with every method."""
    timed = [
        i for i in range(len(whole_seconds)) if all("seconds" in records[i] for records in found.values())
    ]
    if not timed:
        return None
    methods = {
        name: {side: np.mean([records[i][side] for i in timed]) for side in ("seconds", "r_seconds")}
        for name, records in found.items()
    }
    ours, theirs = np.mean([whole_seconds[i] for i in timed]), sum(m["r_seconds"] for m in methods.values())
    cost = {"draws": len(timed), "methods": methods, "seconds": ours, "r_seconds": theirs}
    return cost | {"speed_up": theirs / ours, "target": TARGET}
