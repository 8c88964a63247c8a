"""Keeps a user's record values, and on request their identifiers, out of reports and results.

What a user's code returns or says can hold a value in any spelling, so it is not searched for values. It is
withheld, unless it stands in the code itself or was declared.
"""

import dataclasses
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from functools import cache, cached_property, lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from harness.catalogue.rules import Discretion
from harness.errors import UsageError
from harness.porting.core.results import CaseResult, Judged, Said, Side, Timing
from harness.porting.diagnosis.results import Diagnosis
from rbridge.values import List, Value

if TYPE_CHECKING:
    from harness.porting.core.user_table import UserTable

WITHHELD = "(withheld; --show-values keeps it)"
BETWEEN_SOURCES = "\n\f\n"  # in a `code_text`
_WORD = re.compile(r"\w+")
_PART = re.compile(r"\d+|[A-Z]?[^\W\d_A-Z]+|[A-Z]+(?![a-z])")  # of a name, such as meanValue or p.value
_DIGITS_OF_A_CODE = 2  # as in size class 4 or division 47
_QUARTILES = ("0%", "25%", "50%", "75%", "100%")
_TELLING_LETTERS = 4  # a word that shares as many with a text may have been made from it


class Disclosure(StrEnum):
    VALUES = "record values and identifiers"
    IDENTIFIERS = "identifiers and distances, but no record values"
    NOTHING = "no record values, identifiers or per-record points"

    @classmethod
    def chosen(cls, *, show_values: bool = False, redact: bool = False) -> "Disclosure":
        if show_values and redact:
            raise UsageError("--redact and --show-values contradict each other.", "Give one of them.")
        return cls.VALUES if show_values else cls.NOTHING if redact else cls.IDENTIFIERS


@dataclass(frozen=True)
class Privacy:
    """What may be told of one set of inputs: a table, or the calls of a capture."""

    disclosure: Disclosure
    code_text: str = ""  # what stands in the code is nobody's data
    table: "UserTable | None" = None  # whose columns, classes and identifiers may be named
    columns: Collection[str] = ()  # of inputs that are no table
    texts: Callable[[], Iterable[str]] | None = None  # all that the inputs hold, if that is known

    @classmethod
    def of_table(cls, disclosure: Disclosure, table: "UserTable | None", code_text: str = "") -> "Privacy":
        """A user's code can read data by itself, so only our own methods on our own inputs hide nothing."""
        if table is None and not code_text:
            return cls(Disclosure.VALUES)
        return cls(disclosure, code_text, table, texts=partial(_texts_in, table))

    @property
    def _open(self) -> bool:
        return self.disclosure is Disclosure.VALUES

    @property
    def _redacting(self) -> bool:
        return self.disclosure is Disclosure.NOTHING

    @property
    def discretion(self) -> Discretion:
        return (
            Discretion()
            if self._open
            else Discretion(self._may_show, shows_values=False, shows_keys=not self._redacting)
        )

    def with_columns_of(self, inputs: Iterable[Value]) -> "Privacy":
        frames = (value for value in inputs if isinstance(value, List) and value.is_frame)
        columns = {name for frame in frames for name in frame.names or ()}
        return dataclasses.replace(self, columns=columns) if columns else self

    def cases(self, cases: Iterable[CaseResult]) -> list[CaseResult]:
        return [self._case(case) for case in cases]

    def timings(self, timings: Iterable[Timing], cases: Iterable[CaseResult]) -> list[Timing]:
        """Withhold what the timings quote, which includes any explanation that they repeat from `cases`."""
        said = [side for case in cases for side in (case.python, case.r) if side]
        return [
            replace(
                self._explained(timing, [timing.port, timing.reference, *said]),
                port=self._said(timing.port),
                reference=self._said(timing.reference),
                peers=tuple(map(self._said, timing.peers)),
            )
            for timing in timings
        ]

    def asides(self, case: CaseResult | Timing) -> Iterator[str]:
        if isinstance(case, Timing):
            return self.withheld_errors(case.port, case.reference)
        return self.withheld_errors(case.python, case.r)

    def withheld_errors(self, python: Said | None, r: Said | None) -> Iterator[str]:
        """Give the errors that the results withhold, masked, for the terminal alone."""
        has_read_files = any(side.has_read_files for side in (python, r) if side)
        privacy = dataclasses.replace(self, texts=None) if has_read_files else self
        for language, side in (("Python", python), ("R", r)):
            if side and not self._redacting and not self.may_quote(side.quoted):
                yield f"{language} said: {privacy.masked(side.quoted[:300])}"

    def masked(self, text: str) -> str:
        """Put # for every word that has a digit, or that may come from the inputs."""
        if self._open:
            return text
        return _WORD.sub(lambda word: word[0] if self._is_harmless(word[0]) else "#", text)

    def without_quotes(self, explanation: str, sides: Iterable[Said]) -> str:
        for side in sorted(sides, key=lambda side: -len(side.message)):
            if not self.may_quote(side.quoted):
                explanation = explanation.replace(side.message, self._said(side).message)
        return explanation

    def may_quote(self, text: str) -> bool:
        return self._open or text in self.code_text

    def _case(self, case: CaseResult) -> CaseResult:
        sides = [side for side in (case.python, case.r) if side]
        case = replace(
            self._explained(case, sides),
            python=case.python and self._side(case.python),
            r=case.r and self._side(self._warned(case.r)),
        )
        if self._redacting and case.flags:
            case = replace(case, points=[], flags=replace(case.flags, r_only_rows=(), python_only_rows=()))
        return (
            case
            if self._open
            else replace(case, diagnosis=case.diagnosis and self._diagnosis(case.diagnosis))
        )

    def _explained[T: Judged](self, case: T, sides: Iterable[Said]) -> T:
        return replace(case, explanation=self.without_quotes(case.explanation, sides))

    def _said[T: Said](self, side: T) -> T:
        if self.may_quote(side.quoted):
            return replace(side, quoted="")
        return replace(side, message=side.message.replace(side.quoted, WITHHELD), quoted="")

    def _side(self, side: Side) -> Side:
        return replace(
            self._said(side),
            warnings=() if self._redacting else side.warnings,
            printed=side.printed if self._open or not side.printed else f"output {WITHHELD}",
        )

    def _warned(self, r: Side) -> Side:
        """Withhold R's warnings. Python's are the notes of `native`, which quote no value."""
        warnings = (text if self.may_quote(text) else f"a warning {WITHHELD}" for text in r.warnings)
        return replace(r, warnings=tuple(dict.fromkeys(warnings)))

    def _diagnosis(self, found: Diagnosis) -> Diagnosis:
        if self._redacting:
            findings = tuple(finding.redacted() for finding in found.findings)
            found = replace(found, findings=findings, changed=found.changed and [])
        if found.totals:
            classes = [replace(totals, values=None) for totals in found.totals.classes]
            found = replace(found, totals=replace(found.totals, classes=classes))
        return replace(found, changed=found.changed and [replace(row, values=None) for row in found.changed])

    def _may_show(self, label: str) -> bool:
        """Whether a name in a result was declared, or is made of words that stand in code."""
        if label in self._known_names or label in _QUARTILES:
            return True
        digits = sum(map(str.isdigit, label))
        if digits > _DIGITS_OF_A_CODE and label not in self._names_in_code:
            return False
        if not (parts := _parts(label)):
            return label in self.code_text
        return "".join(parts) in _standard_names() or self._known_parts.issuperset(parts)

    def _is_harmless(self, word: str) -> bool:
        if word in self._known_columns:
            return True
        if any(map(str.isnumeric, word)):
            return False
        if self.texts is None:
            return self._known_parts.issuperset(_parts(word))
        word, inputs = word.casefold(), self._words_in_inputs
        pieces = (word[at : at + _TELLING_LETTERS] for at in range(len(word) - _TELLING_LETTERS + 1))
        return f" {word} " not in inputs and not any(piece in inputs for piece in pieces)

    @cached_property
    def _names_in_code(self) -> set[str]:
        """Names such as sales2019. A number in the code is no such name, since a record may have it too."""
        return set(re.findall(r"[^\W\d][\w.]*", self.code_text))

    @cached_property
    def _known_parts(self) -> set[str]:
        classes = dict.fromkeys(self.table.data.classes or ()) if self.table else ()
        in_code = map(_parts_of_code, self.code_text.split(BETWEEN_SOURCES))
        return set(_parts(" ".join([*self._known_columns, *classes]))).union(*in_code)

    @cached_property
    def _known_columns(self) -> set[str]:
        if self.table is None:
            return set(self.columns)
        data = self.table.data
        return {*(data.column_names or ()), *map(str, () if data.frame is None else data.frame.columns)}

    @cached_property
    def _known_names(self) -> set[str]:
        if self.table is None:
            return self._known_columns
        data = self.table.data
        identifiers = data.row_labels if self.table.has_identifiers else None
        return {*self._known_columns, *(data.classes or ()), *(identifiers or ())}

    @cached_property
    def _words_in_inputs(self) -> str:
        assert self.texts is not None
        words = set(_WORD.findall(" ".join(self.texts()).casefold()))
        return f" {' '.join(words)} "


def _parts(text: str) -> list[str]:
    return [part.casefold() for part in _PART.findall(text)]


@lru_cache(32)
def _parts_of_code(text: str) -> set[str]:
    """The pairs of a project have the same files, beside calls of their own."""
    return set(_parts(text))


@cache
def _standard_names() -> set[str]:
    lines = Path(__file__).with_name("standard_names.txt").read_text("utf-8").splitlines()
    return {name for line in lines if not line.startswith("#") for name in line.split()}


def _texts_in(table: "UserTable | None") -> Iterator[str]:
    """List the texts that the code can have seen. Only a call is given any."""
    if table and (frame := table.data.frame) is not None:
        columns = [frame.index.to_series(), *(column for _, column in frame.items())]
        yield from (str(cell) for column in columns if column.dtype.kind == "O" for cell in column.unique())
