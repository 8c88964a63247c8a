"""The options of `validate` and `bench`, checked and put together."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from harness._support.results import Record
from harness.catalogue.inputs import SEEDS
from harness.catalogue.pair import Pair
from harness.commands.options import whole_numbers
from harness.errors import UsageError
from harness.reports import require_report_folder
from harness.validation.disclosure import Disclosure, Screen
from harness.validation.recordings import SHIPPED
from harness.validation.references import References
from harness.validation.timing import race
from harness.validation.timing.bench import PairBench
from native.compiler.threads import available_cores
from native.rstream import seeded_stream
from rbridge import Limits, RSession

if TYPE_CHECKING:
    from harness.data.user import UserTable

_NEEDS_A_TABLE = {"columns": "--columns", "identifier": "--id", "weights": "--weights", "by": "--by"}


@dataclass
class Findings:
    pairs: Sequence[Pair]
    comparisons: list[Record] = field(default_factory=list)
    timings: list[Record] = field(default_factory=list)
    files: dict[str, bytes] = field(default_factory=dict)  # to go beside the report


@dataclass(frozen=True, kw_only=True)
class Request:
    options: Mapping[str, Any]
    agreement: bool
    timing: bool
    table: "UserTable | None"
    seeds: Sequence[int]
    limits: Limits

    @classmethod
    def from_options(cls, options: Mapping[str, Any], *, agreement: bool, timing: bool) -> Self:
        require_report_folder(options["out"], [options["file"], options["mapping"]])
        if options.get("record") and (options.get("recorded") or options.get("replay")):
            raise UsageError(
                "--record needs a live R, which --recorded and --replay switch off. Give one of them."
            )
        if options["redact"] and options["show_values"]:
            raise UsageError("--redact and --show-values contradict each other. Give one of them.")
        seeds = whole_numbers("--seed", options["seeds"]) or SEEDS
        for seed in seeds:
            seeded_stream(seed)
        table = None
        if options["file"] is not None:
            from harness.data.user import read_user_table

            table = read_user_table(options)
        elif given := [option for name, option in _NEEDS_A_TABLE.items() if options[name]]:
            raise UsageError(f"{given[0]} applies to a table. Name its FILE too.")
        threads = options["threads"] or available_cores()
        limits = Limits(seconds=options["time_limit"], gigabytes=options["memory_limit"], threads=threads)
        return cls(
            options=options, agreement=agreement, timing=timing, table=table, seeds=seeds, limits=limits
        )

    @property
    def out(self) -> Path:
        return Path(self.options["out"])

    @property
    def profile(self) -> str:
        return "table" if self.table else "full" if self.options["full"] else "quick"

    @property
    def without_r(self) -> bool:
        return bool(self.options.get("recorded") or self.options.get("replay"))

    @property
    def disclosure(self) -> Disclosure:
        if self.options["redact"]:
            return Disclosure.NOTHING
        return Disclosure.VALUES if self.options["show_values"] else Disclosure.IDENTIFIERS

    def screen(self, record: Record) -> Record:
        return self._screen(record) if record["data_kind"] == "user" else record

    @cached_property
    def _screen(self) -> Screen:
        assert self.table is not None
        return Screen(self.disclosure, self.table.data)

    @contextmanager
    def references(self) -> Iterator[References]:
        options = self.options
        with RSession(self.limits, disabled=self.without_r) as session:
            recordings = options.get("replay") or SHIPPED
            yield References(session, recordings, options.get("record"), options.get("rerun_slow", False))

    def bench(self, pair: Pair) -> PairBench:
        effort = race.FULL if self.options["full"] else race.QUICK
        return PairBench(pair, self.limits, effort, without_r=self.without_r)
