"""Keeps a user's record values, and on request their identifiers, out of reports and results."""

import re
from decimal import Decimal
from enum import StrEnum
from functools import cached_property
from typing import Any

import numpy as np

from harness._support.results import Record
from harness.data.dataset import Dataset
from native.numerics.arrays import Floats

# Limits, signals and exit statuses come from our own messages, and are no one's data.
_NUMBER = re.compile(
    r"(?<![\w.])(?<!limit of )(?<!signal )(?<!exit status )\d+(?:\.\d+)?(?:[eE][-+]?\d{1,3})?"
)
_FREE_TEXT = ("explanation", "message", "warnings", "refused")
_PER_RECORD = ("points", "changed", "r_only_rows", "python_only_rows", "record")


class Disclosure(StrEnum):
    VALUES = "record values and identifiers"
    IDENTIFIERS = "identifiers and distances, but no record values"
    NOTHING = "no record values, identifiers or per-record points"


class Screen:
    def __init__(self, disclosure: Disclosure, data: Dataset) -> None:
        self._disclosure, self._data = disclosure, data

    def __call__(self, record: Record) -> Record:
        screened: Record = record if self._disclosure is Disclosure.VALUES else self._screen("", record)
        return screened

    def _screen(self, key: str, value: Any) -> Any:
        redacting = self._disclosure is Disclosure.NOTHING
        if key == "printed":
            return value and "(output withheld; --show-values keeps it)"
        if redacting and key in _PER_RECORD and isinstance(value, list | str):
            return type(value)()
        if isinstance(value, dict):
            return {name: self._screen(name, item) for name, item in value.items() if name != "values"}
        if isinstance(value, list | tuple):
            return [] if redacting and key == "warnings" else [self._screen(key, item) for item in value]
        if isinstance(value, str) and key in _FREE_TEXT:
            # A number in a message from R or the user's code may be a row's.
            ours = value.startswith("They first part")
            return value if ours else _NUMBER.sub("#" if redacting else self._mask_cell, value)
        return value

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
