"""A run of `validate` or `bench`: which pairs on which inputs, and what is done with the records."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

from harness.audit import audit_trail
from harness.catalogue import select_pairs
from harness.catalogue.inputs import SEEDS, cases
from harness.catalogue.pair import Case, Pair, Timed
from harness.commands.options import split_commas, whole_numbers
from harness.errors import ExitStatus, UsageError
from harness.progress import Progress, progress
from harness.reports import require_report_folder, write_report
from harness.results import Record
from harness.timing import race
from harness.timing.bench import PairBench
from harness.validation.comparison import compare
from harness.validation.references import References
from harness.validation.summary import summary_text
from harness.validation.verdicts import exit_status
from native.rstream import seeded_stream
from native.threads import available_cores
from rbridge import Limits, RSession


@dataclass(frozen=True, kw_only=True)
class Run:
    pairs: Sequence[Pair]  # holding only the cases to run
    limits: Limits
    out: Path
    profile: str  # "quick", "full" or "table"
    effort: race.Effort = race.QUICK
    without_r: bool = False
    record_to: Path | None = None
    rerun_slow: bool = False

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> Self:
        file, full = options["file"], options["full"]
        require_report_folder(options["out"], [file])
        pairs = select_pairs(
            split_commas(options["methods"]), options["msd_source"], for_table=file is not None
        )
        if options.get("recorded") and options.get("record"):
            raise UsageError("--record needs a live R, and --recorded switches R off. Give one of them.")
        if file is not None:
            pairs = _on_table(pairs, options)
        elif any(options[name] for name in ("columns", "identifier", "weights", "seeds")):
            raise UsageError("--columns, --id, --weights and --seed apply to a table. Name its FILE too.")
        elif not full:
            pairs = [_quick(pair) for pair in pairs]
        threads = options["threads"] or available_cores()
        return cls(
            pairs=pairs,
            limits=Limits(seconds=options["time_limit"], gigabytes=options["memory_limit"], threads=threads),
            out=options["out"],
            profile="table" if file is not None else "full" if full else "quick",
            effort=race.FULL if full else race.QUICK,
            without_r=options.get("recorded", False),
            record_to=options.get("record"),
            rerun_slow=options.get("rerun_slow", False),
        )

    def carry_out(self, *, agreement: bool, timing: bool) -> ExitStatus:
        audit = audit_trail(self.limits.threads) | {"profile": self.profile, "limits": asdict(self.limits)}
        steps = sum(agreement * len(pair.cases) + timing * len(pair.timed) for pair in self.pairs)
        if not steps:
            raise UsageError("These pairs have nothing to time. For the original msd, give --msd-source.")
        with progress(steps) as shown:
            comparisons = list(self._compare(shown)) if agreement else []
            timings = list(self._time(shown)) if timing else []
        status = exit_status((record["pair"], record["verdict"]) for record in comparisons + timings)
        ran = [_describe(pair) for pair in self.pairs if agreement or pair.timed]
        results = {"audit": audit, "pairs": ran, "comparisons": comparisons, "timings": timings}
        saved, report = write_report("validation", results | {"exit_status": int(status)}, self.out)
        print(summary_text(saved))
        print(f"Report: {report}")
        return status

    def _compare(self, shown: Progress) -> Iterator[Record]:
        with RSession(self.limits, disabled=self.without_r) as session:
            references = References(session, record_to=self.record_to, rerun_slow=self.rerun_slow)
            for pair in self.pairs:
                for case in pair.cases:
                    shown.working_on(f"comparing {pair.name} on {case.source.name}")
                    yield compare(pair, case, references)
                    shown.advance()

    def _time(self, shown: Progress) -> Iterator[Record]:
        for pair in self.pairs:
            with PairBench(pair, self.limits, self.effort, without_r=self.without_r) as bench:
                for timed in pair.timed:
                    shown.working_on(f"timing {pair.name} on {timed.case.source.name}")
                    yield bench.time(timed)
                    shown.advance()


def _quick(pair: Pair) -> Pair:
    return replace(
        pair,
        cases=tuple(case for case in pair.cases if not case.full_only),
        timed=tuple(timed for timed in pair.timed if not timed.case.full_only),
    )


def _on_table(pairs: Sequence[Pair], options: Mapping[str, Any]) -> list[Pair]:
    from harness.data.user import complete_rows_of, read_user_table

    seeds = whole_numbers("--seed", options["seeds"]) or SEEDS
    for seed in seeds:
        seeded_stream(seed)
    unweighted, weighted = read_user_table(options)
    if weighted and (ignoring := dict.fromkeys(pair.title for pair in pairs if not pair.takes_weights)):
        print(f"No sampling weights in {', '.join(ignoring)}: compared unweighted.")

    def on_table(pair: Pair) -> Pair:
        whole = weighted if weighted and pair.takes_weights else unweighted
        # Most references cannot take a missing value, and their users remove such rows first.
        sources = [whole, *complete_rows_of(whole)]
        settings = [{"seed": seed} for seed in seeds] if pair.seeded else [{}]
        timed = Timed(Case(sources[-1], settings[0]))
        return replace(pair, cases=cases(sources, *settings), timed=(timed,))

    return [on_table(pair) for pair in pairs]


def _describe(pair: Pair) -> Record:
    return {
        "name": pair.name,
        "title": pair.title,
        "family": pair.family,
        "reference": pair.reference.name,
        "note": pair.reference.note,
        "variant": pair.port.options.get("variant"),
        "tolerance_reasons": {q.name: q.reason for q in pair.quantities if q.reason},
        "known": {known.name: known.description for known in pair.known},
        "departures": {departure.name: departure.description for departure in pair.departures},
    }
