"""Loads and calls a user's function or scikit-learn estimator, unedited. Runs in a worker process."""

import importlib
import importlib.util
import inspect
import random
import sys
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from harness.data.dataset import Dataset
from harness.own.mapping import FIELDS, Coding
from harness.ports import Port, UnreadableError
from native import InputError
from native.numerics.arrays import Floats
from native.numerics.mahalanobis import chi2_quantile
from native.numerics.sample import as_floats
from rbridge import Status
from rbridge.outcome import Answer

# A covariance estimator flags nothing itself. It is cut where covMcd cuts.
_ESTIMATOR_LEVEL = 0.975
_ESTIMATOR_FIELDS = {
    "raw_location": "raw_location_",
    "raw_scatter": "raw_covariance_",
    "location": "location_",
    "scatter": "covariance_",
}


class LoadError(Exception):
    """The user's code cannot be found or imported."""


@dataclass(frozen=True)
class OwnPort(Port):
    """`function` takes no arguments, and returns the user's function, estimator or estimator class."""

    is_ours = False

    coding: Coding = field(default_factory=Coding)

    def prepare(self, data: Dataset, settings: Mapping[str, Any]) -> partial[Any]:
        target, arguments = self.function(), {**self.options, **self.coding.arguments}
        # A user's code may write into its input, and must get a plain array.
        x: Any = data.labelled if getattr(target, "__module__", "").startswith("native.") else data.x.copy()
        if self.coding.input == "data frame":
            import pandas as pd

            x = pd.DataFrame(x, columns=list(data.column_names) if data.column_names else None)
        seed = settings.get("seed", 0) % 2**32
        # Code without a seed argument draws from these.
        random.seed(seed)
        np.random.seed(seed)
        if hasattr(target, "fit"):
            return partial(_fit_estimator, x, estimator=_fresh_estimator(target, seed, arguments))
        accepted = inspect.signature(target).parameters
        offered = {name: value for name, value in {**data.others, **settings}.items() if name in accepted}
        return partial(target, x, **offered | arguments)

    def answer(self, result: Any, data: Dataset) -> Answer:
        found = {name: _follow(result, path) for name, path in self.coding.paths.items()}
        if all(value is None for value in found.values()) and not self.coding.fields:
            is_vector = hasattr(result, "__len__") and not isinstance(result, Mapping | str)
            found = {"outliers": result if is_vector else None}
        numbers = {name: _as_numbers(name, value) for name, value in found.items() if value is not None}
        if (scored := _follow(result, "scored")) is not None and "outliers" in numbers:
            numbers["outliers"] = np.where(_as_numbers("scored", scored) == 1, numbers["outliers"], np.nan)
        return self.coding.decode(numbers, data)

    def failure(self, error: BaseException) -> tuple[Status, str]:
        if isinstance(error, MemoryError):
            raise error
        if isinstance(error, LoadError | InputError):
            return Status.UNAVAILABLE if isinstance(error, LoadError) else Status.ERROR, str(error)
        # A ValueError is how Python code refuses its input. Anything else is a crash.
        return Status.ERROR if isinstance(error, ValueError) else Status.CRASHED, _describe(error)


@cache
def load(source: str, name: str) -> Callable[..., Any]:
    """`source` is a file or an importable module."""
    try:
        module = _import_file(Path(source)) if source.endswith(".py") else importlib.import_module(source)
    except (Exception, SystemExit) as error:
        raise LoadError(f"{source} cannot be loaded: {_describe(error)}") from None
    target: Callable[..., Any] | None = getattr(module, name, None)
    if target is None or not (callable(target) or hasattr(target, "fit")):
        own = [
            key for key, value in vars(module).items() if getattr(value, "__module__", "") == module.__name__
        ]
        raise LoadError(
            f"{source} has no function or estimator {name!r}. It has: {', '.join(own[:20]) or 'none'}."
        )
    return target


def _import_file(path: Path) -> Any:
    sys.path.insert(0, str(path.resolve().parent))  # for the modules beside it
    specification = importlib.util.spec_from_file_location(f"_port_{path.stem}", path)
    assert specification is not None and specification.loader is not None
    module = sys.modules[specification.name] = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(module)
    return module


def _fresh_estimator(target: Any, seed: int, arguments: Mapping[str, Any]) -> Any:
    from sklearn.base import clone

    estimator = target() if inspect.isclass(target) else clone(target)
    seeds = {name: seed for name in estimator.get_params() if name.rpartition("__")[2] == "random_state"}
    return estimator.set_params(**seeds | dict(arguments))


def _fit_estimator(x: Any, estimator: Any) -> dict[str, Any]:
    flags = estimator.fit_predict(x) == -1 if hasattr(estimator, "fit_predict") else None
    if flags is None:
        estimator.fit(x)
    result: dict[str, Any] = vars(estimator) | {
        name: getattr(estimator, theirs, None) for name, theirs in _ESTIMATOR_FIELDS.items()
    }
    if hasattr(estimator, "mahalanobis"):
        result["squared_distances"] = estimator.mahalanobis(x)
        if flags is None:
            result["cutoff"] = chi2_quantile(_ESTIMATOR_LEVEL, x.shape[1])
            flags = result["squared_distances"] >= result["cutoff"]
    return result | {"outliers": flags}


def _follow(result: Any, path: str) -> Any:
    for step in path.split("."):
        if isinstance(result, Mapping):
            result = result.get(step)
        elif isinstance(result, tuple) and step.isdigit():
            result = result[int(step)] if int(step) < len(result) else None
        else:
            result = getattr(result, step, None)
    return result


def _as_numbers(name: str, value: Any) -> Floats:
    try:
        return np.atleast_1d(as_floats(value))
    except InputError:
        names = ", ".join(FIELDS[-5:])
        raise UnreadableError(
            f"its {name} are not numbers. Return the flags alone, or a mapping or object with fields among {names}."
        ) from None


def _describe(error: BaseException) -> str:
    text = (
        f"it called sys.exit({error.code!r})"
        if isinstance(error, SystemExit)
        else f"{type(error).__name__}: {error}"
    )
    package = str(Path(__file__).parents[1])
    frames = [
        f for f in traceback.extract_tb(error.__traceback__) if not f.filename.startswith((package, "<"))
    ]
    return f"{text} ({Path(frames[0].filename).name}, line {frames[0].lineno})" if frames else text
