"""Keeps a user's record values, and on request their identifiers, out of reports and results."""

import re
from decimal import Decimal
from enum import StrEnum
from functools import cached_property

import numpy as np
from msgspec.structs import replace

from harness.data.dataset import Dataset
from harness.errors import UsageError
from harness.validation.diagnosis.results import Diagnosis
from harness.validation.results import CaseResult, Change, Side, Timer, Timing
from native.numerics.arrays import Floats

# Limits, signals and exit statuses come from our own messages, and are no one's data.
_NUMBER = re.compile(
    r"(?<![\w.])(?<!limit of )(?<!signal )(?<!exit status )\d+(?:\.\d+)?(?:[eE][-+]?\d{1,3})?"
)


class Disclosure(StrEnum):
    VALUES = "record values and identifiers"
    IDENTIFIERS = "identifiers and distances, but no record values"
    NOTHING = "no record values, identifiers or per-record points"

    @classmethod
    def chosen(cls, *, show_values: bool = False, redact: bool = False) -> "Disclosure":
        if show_values and redact:
            raise UsageError("--redact and --show-values contradict each other.", "Give one of them.")
        return cls.VALUES if show_values else cls.NOTHING if redact else cls.IDENTIFIERS


class Screen:
    def __init__(self, disclosure: Disclosure, data: Dataset) -> None:
        self._open, self._redacting = disclosure is Disclosure.VALUES, disclosure is Disclosure.NOTHING
        self._data = data

    def case(self, case: CaseResult) -> CaseResult:
        if self._open or case.data_kind != "user":
            return case
        if self._redacting and case.flags:
            case = replace(case, points=[], flags=replace(case.flags, r_only_rows=(), python_only_rows=()))
        return replace(
            case,
            explanation=case.explanation if case.quantities else self._text(case.explanation),
            python=case.python and self._side(case.python),
            r=case.r and self._side(case.r),
            default=case.default and self._change(case.default),
            departures=case.departures and {name: self._change(c) for name, c in case.departures.items()},
            diagnosis=case.diagnosis and self._diagnosis(case.diagnosis),
        )

    def timing(self, timing: Timing) -> Timing:
        if self._open or timing.data_kind != "user":
            return timing
        return replace(
            timing,
            explanation=timing.explanation if timing.quantities else self._text(timing.explanation),
            port=self._timer(timing.port),
            reference=self._timer(timing.reference),
            peers=tuple(map(self._timer, timing.peers)),
        )

    def _timer[T: Timer](self, timer: T) -> T:
        return replace(timer, message=self._text(timer.message))

    def _side(self, side: Side) -> Side:
        return replace(
            side,
            message=self._text(side.message),
            warnings=() if self._redacting else tuple(map(self._text, side.warnings)),
            printed=side.printed and "(output withheld; --show-values keeps it)",
        )

    def _change(self, change: Change) -> Change:
        return replace(change, refused=change.refused and self._text(change.refused))

    def _diagnosis(self, found: Diagnosis) -> Diagnosis:
        if self._redacting:
            findings = tuple(replace(finding, record="") for finding in found.findings)
            found = replace(found, findings=findings, changed=found.changed and [])
        if found.totals:
            classes = [replace(totals, values=None) for totals in found.totals.classes]
            found = replace(found, totals=replace(found.totals, classes=classes))
        return replace(found, changed=found.changed and [replace(row, values=None) for row in found.changed])

    def _text(self, text: str) -> str:
        """A number in a message from R or the user's code may be a row's."""
        return _NUMBER.sub("#" if self._redacting else self._mask_cell, text)

    def _mask_cell(self, found: re.Match[str]) -> str:
        """Mask a number that is a cell's value, exactly or rounded to three digits or more."""
        _, digits, exponent = Decimal(found[0]).as_tuple()
        value, slack = float(found[0]), 0.5 * 10.0 ** min(int(exponent), 300) if len(digits) >= 3 else 0.0
        low, high = (
            self._cells.searchsorted(value - slack),
            self._cells.searchsorted(value + slack, side="right"),
        )
        return "#" if high > low else found[0]

    @cached_property
    def _cells(self) -> Floats:
        return np.unique(np.abs(self._data.x))
