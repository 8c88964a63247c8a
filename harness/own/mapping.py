"""The TOML file that says how each side is called, and what its result's names and codes mean."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal

import msgspec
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


class Coding(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """How one side is called, and what its result means."""

    input: Literal["matrix", "data frame"] = "matrix"
    arguments: Mapping[str, bool | int | float | str] = {}
    fields: Mapping[str, str] = {}  # our name -> theirs, with dots for nesting
    flags: Literal["per row", "rows from 0", "rows from 1"] = "per row"
    outlier_code: bool | int | float | None = None
    distances: Literal["squared", "root"] = "squared"
    drops_incomplete_rows: bool = False

    def __post_init__(self) -> None:
        _require_fields(self.fields, FIELDS)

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


class Conventions(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    port: Coding = msgspec.field(default_factory=Coding)
    against: Coding = msgspec.field(default_factory=Coding)
    tolerances: Mapping[str, Annotated[float, msgspec.Meta(ge=0, lt=1)]] = {}

    def __post_init__(self) -> None:
        _require_fields(self.tolerances, FIELDS[:-1])


def read_mapping(path: Path | None) -> Conventions:
    if path is None:
        return Conventions()
    try:
        return msgspec.toml.decode(path.read_text(encoding="utf-8-sig"), type=Conventions)
    except (OSError, ValueError, msgspec.DecodeError) as error:
        sides = ", ".join(Coding.__struct_fields__)
        raise UsageError(
            f"Cannot read the mapping {path}: {error}.",
            f"It takes [port] and [against], each with any of {sides}; and [tolerances].",
        ) from None


def _require_fields(given: Mapping[str, object], known: tuple[str, ...]) -> None:
    if unknown := [name for name in given if name not in known]:
        raise ValueError(f"{unknown[0]!r} is not among {', '.join(known)}")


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
