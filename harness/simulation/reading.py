"""Reads a design from a TOML file and options, and refuses an impossible one before any work."""

import math
import tomllib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

import native
from harness.errors import UsageError
from harness.simulation.design import PAPER_GRID, Cell, Design, describe
from harness.simulation.methods import METHODS
from native.numerics.settings import require_between, require_whole
from native.rstream import DEFAULT_SEED

MOST_CELLS = 5_000
MOST_REPLICATES = 1_000_000
MOST_VALUES = 50_000_000
MOST_COLUMNS = 300

_DEFAULTS: dict[str, Any] = {
    **PAPER_GRID,
    "methods": list(METHODS),
    "levels": {},
    "replicates": 100,
    "false_alarm_rate": 0.05,
    "seed": DEFAULT_SEED,
}


def read_design(file: Path | None, options: Mapping[str, Any], levels: Sequence[str] = ()) -> Design:
    """Options that were given override the file, which overrides the paper. `levels` are [METHOD=]LEVEL."""
    chosen = (
        _DEFAULTS | _read_file(file) | {name: value for name, value in options.items() if value is not None}
    )
    methods = {_method(name) for name in _listed("methods", chosen["methods"])}
    design = Design(
        grid={factor: _values(factor, chosen[factor]) for factor in PAPER_GRID},
        levels={name: level for name, level in _levels(chosen["levels"], levels).items() if name in methods},
        replicates=require_whole("replicates", chosen["replicates"], 1, MOST_REPLICATES),
        false_alarm_rate=require_between("false_alarm_rate", chosen["false_alarm_rate"], 0, 1),
        seed=require_whole("seed", chosen["seed"], -(2**31) + 1, 2**31 - 1),
    )
    _require_possible(design)
    return design


def _read_file(file: Path | None) -> dict[str, Any]:
    if file is None:
        return {}
    try:
        found = tomllib.loads(file.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise UsageError(f"Cannot read {file} as TOML: {error}") from None
    if unknown := [key for key in found if key not in _DEFAULTS]:
        raise UsageError(f"{file} has the unknown key {unknown[0]!r}. The keys are: {', '.join(_DEFAULTS)}.")
    return found


def _listed(name: str, given: Any) -> Sequence[Any]:
    if given == []:
        raise UsageError(f"{name} is empty. Give at least one value.")
    return given if isinstance(given, list | tuple) else [given]


def _number(name: str, given: Any) -> float:
    with suppress(TypeError, ValueError, OverflowError):
        if not isinstance(given, bool) and not math.isnan(value := float(given)):
            return value + 0.0  # -0.0 would be a cell of its own, with other seeds
    raise UsageError(f"{name} takes numbers, not {given!r}.")


def _values(factor: str, given: Any) -> tuple[float, ...]:
    values = sorted({_number(factor, value) for value in _listed(factor, given)})
    if factor in ("n", "p"):
        most = MOST_VALUES if factor == "n" else MOST_COLUMNS
        return tuple(require_whole(factor, int(v) if v.is_integer() else v, 1, most) for v in values)
    return tuple(values)


def _method(name: Any) -> str:
    if str(name).casefold() not in METHODS:
        raise UsageError(f"No method {name!r}. Choose from: {', '.join(METHODS)}.")
    return str(name).casefold()


def _levels(from_file: Any, from_options: Sequence[str]) -> dict[str, float]:
    given = list(from_file.items()) if isinstance(from_file, dict) else [("", from_file)]
    given += [option.rpartition("=")[::2] for option in from_options]
    levels = {name: method.paper_level for name, method in METHODS.items()}
    for name, value in given:
        level = require_between("A level", _number("A level", value), 0.5, 1)
        levels |= dict.fromkeys([_method(name.strip())] if name else METHODS, level)
    return levels


def _require_possible(design: Design) -> None:
    sizes = {factor: len(values) for factor, values in design.grid.items()}
    clean = 0 in design.grid["alpha"]
    contaminations = clean + (sizes.pop("alpha") - clean) * sizes.pop("delta") * sizes.pop("lambda")
    if (count := contaminations * math.prod(sizes.values())) > MOST_CELLS:
        raise UsageError(f"The design has {count:,} cells, and the limit is {MOST_CELLS:,}. Split it up.")
    cells = design.cells()
    for cell in cells:
        try:
            _require_drawable(cell)
        except (native.InputError, UsageError) as error:
            raise UsageError(f"Impossible design at {describe(cell.record())}: {error}") from None
    for n, p in dict.fromkeys((cell.n, cell.p) for cell in cells):
        for name in design.levels:
            _require_fittable(name, n, p)


def _require_drawable(cell: Cell) -> None:
    if cell.n * cell.p > MOST_VALUES:
        raise UsageError(f"a draw may hold at most {MOST_VALUES:,} values. Lower n or p.")
    cell._replace(n=1).mixture(DEFAULT_SEED)
    if cell.alpha and not cell.outliers:
        raise UsageError("α n rounds to no outlier. Raise α or n, or set α to 0.")
    if cell.outliers == cell.n:
        raise UsageError("no regular row is left. Lower α.")


def _require_fittable(name: str, n: int, p: int) -> None:
    """A detector checks the size of its data first, and then gives up on constant data at once."""
    try:
        METHODS[name].detect(np.zeros((n, p)))
    except native.TooFewRowsError as error:
        raise UsageError(f"Impossible design at n = {n}, p = {p}: {error} {_without(name)}") from None
    except native.TooMuchWorkError:
        raise UsageError(
            f"Impossible design at n = {n}, p = {p}: one fit is past {METHODS[name].title}'s limit of work. "
            f"Lower p or n. {_without(name)}"
        ) from None
    except native.InputError:
        pass


def _without(name: str) -> str:
    return f"Or leave {name} out of --methods."
