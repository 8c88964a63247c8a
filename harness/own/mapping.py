"""The TOML file that says how each side is called, and what its result's names and codes mean."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from dataclasses import fields as fields_of
from pathlib import Path
from typing import Any

import numpy as np

from harness.data.dataset import Dataset
from harness.errors import UsageError
from harness.ports import UnreadableError
from native.numerics.arrays import Floats
from rbridge.outcome import Answer

# In the order in which the methods produce them.
FIELDS = (
    "initial_weights", "initial_location", "initial_scatter", "eigenvectors", "raw_location", "raw_scatter",
    "weights", "location", "scatter", "squared_distances", "cutoff", "outliers",
)  # fmt: skip
_CHOICES = {
    "input": ("matrix", "data frame"),
    "flags": ("per row", "rows from 0", "rows from 1"),
    "distances": ("squared", "root"),
}


@dataclass(frozen=True, kw_only=True)
class Coding:
    input: str = "matrix"
    arguments: Mapping[str, Any] = field(default_factory=dict)
    fields: Mapping[str, str] = field(default_factory=dict)  # our name -> theirs, with dots for nesting
    flags: str = "per row"
    outlier_code: float | None = None
    distances: str = "squared"
    drops_incomplete_rows: bool = False

    @property
    def paths(self) -> dict[str, str]:
        return {name: self.fields.get(name, name) for name in FIELDS}

    def decode(self, found: Answer, data: Dataset) -> Answer:
        """From the numbers that a side returned, already under our names, to an answer."""
        for name in ("outliers", *self.fields):
            if name not in found:
                raise UnreadableError(
                    f"its result has no field {self.paths[name]!r}. Return the flags alone, or name their "
                    f'field in the mapping file, as in fields = {{ {name} = "..." }}.'
                )
        p = data.x.shape[1]
        answer = {name: _tidy(name, values, p) for name, values in found.items()}
        kept = np.logical_or(np.isfinite(data.x).all(axis=1), not self.drops_incomplete_rows)
        answer["outliers"] = self._flags(answer["outliers"], int(kept.sum()))
        for name in answer.keys() & {"outliers", "squared_distances"}:
            answer[name] = _one_per_row(name, answer[name], kept, data)
        if self.distances == "root":
            answer |= {name: answer[name] ** 2 for name in answer.keys() & {"squared_distances", "cutoff"}}
        return answer

    def _flags(self, values: Floats, n: int) -> Floats:
        if self.flags != "per row":
            rows = values - (self.flags == "rows from 1")
            if not np.isin(rows, np.arange(n)).all():
                raise UnreadableError(
                    f"its flags are not {self.flags}: some are not among the {n} row numbers."
                )
            return np.isin(np.arange(n), rows).astype(np.float64)
        if self.outlier_code is not None:
            if len(np.unique(values[np.isfinite(values) & (values != self.outlier_code)])) > 1:
                raise UnreadableError(
                    f"its flags hold several codes besides outlier_code = {self.outlier_code:g}."
                )
            return np.where(np.isnan(values), np.nan, values == self.outlier_code)
        if not np.isin(values[~np.isnan(values)], (0, 1)).all():
            raise UnreadableError(
                "its flags are not all true or false (1 or 0). In the mapping file, set outlier_code (2 for flags "
                'coded 1 and 2), or flags = "rows from 1" if it returns the outliers\' row numbers.'
            )
        return values


@dataclass(frozen=True, kw_only=True)
class Conventions:
    port: Coding = field(default_factory=Coding)
    against: Coding = field(default_factory=Coding)
    tolerances: Mapping[str, float] = field(default_factory=dict)


def read_mapping(path: Path | None) -> Conventions:
    if path is None:
        return Conventions()
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise UsageError(f"Cannot read the mapping {path}: {error}") from None
    _require_keys(document, ("port", "against", "tolerances"), f"{path}")
    tolerances = document.get("tolerances", {})
    _require_keys(tolerances, FIELDS[:-1], f"[tolerances] of {path}")
    for name, tolerance in tolerances.items():
        if type(tolerance) not in (int, float) or not 0 <= tolerance < 1:
            raise UsageError(f"The tolerance of {name} in {path} must be a number from 0 to below 1.")
    sides = {side: _coding(document.get(side, {}), f"[{side}] of {path}") for side in ("port", "against")}
    return Conventions(port=sides["port"], against=sides["against"], tolerances=tolerances)


def _coding(section: Any, where: str) -> Coding:
    _require_keys(section, [known.name for known in fields_of(Coding)], where)
    _require_keys(section.get("fields", {}), FIELDS, f"fields in {where}")
    for key, choices in _CHOICES.items():
        if section.get(key, choices[0]) not in choices:
            raise UsageError(f"{key} in {where} must be one of {', '.join(map(repr, choices))}.")
    arguments = section.get("arguments", {})
    for key, is_right, expected in (
        ("outlier_code", isinstance(section.get("outlier_code", 0), int | float), "a number"),
        (
            "drops_incomplete_rows",
            isinstance(section.get("drops_incomplete_rows", False), bool),
            "true or false",
        ),
        (
            "fields",
            all(isinstance(path, str) for path in section.get("fields", {}).values()),
            "a table of names",
        ),
        (
            "arguments",
            isinstance(arguments, dict)
            and all(isinstance(value, int | float | str) for value in arguments.values()),
            "a table of numbers, texts and booleans",
        ),
    ):
        if not is_right:
            raise UsageError(f"{key} in {where} must be {expected}.")
    return Coding(**section)


def _require_keys(table: Any, known: list[str] | tuple[str, ...], where: str) -> None:
    if not isinstance(table, dict):
        raise UsageError(f"{where} must be a table, with keys among: {', '.join(known)}.")
    if unknown := [key for key in table if key not in known]:
        raise UsageError(f"Unknown key {unknown[0]!r} in {where}. Choose from: {', '.join(known)}.")


def _tidy(name: str, values: Floats, p: int) -> Floats:
    """A one-column matrix is a vector, and a lone variance a matrix."""
    if name.endswith(("scatter", "eigenvectors")):
        return values.reshape(1, 1) if values.size == p == 1 else values
    return values.reshape(-1) if values.size == max(values.shape, default=1) else values


def _one_per_row(name: str, values: Floats, kept: np.ndarray, data: Dataset) -> Floats:
    n, p = data.x.shape
    if values.shape == (n,):
        return values
    if values.shape == (kept.sum(),):
        spread = np.full(n, np.nan)
        spread[kept] = values
        return spread
    hint = "It must return one per row, in the input's order."
    if values.shape == (np.isfinite(data.x).all(axis=1).sum(),):
        hint = (
            "That is the number of complete rows: it drops the others, and every later row shifts. "
            "If that is intended, set drops_incomplete_rows = true in the mapping file."
        )
    elif values.shape == (p,):
        hint = "That is one per column: it works on the transposed table."
    raise UnreadableError(f"it returned {' × '.join(map(str, values.shape))} {name} for {n} rows. {hint}")
