"""Calls a Python implementation and reads its result, here or in a worker process."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

import native
from harness.data.dataset import Dataset
from native.arrays import Floats
from rbridge import Outcome, Status
from rbridge.memory import PeakMemory


def numeric_fields(result: Any) -> dict[str, Floats]:
    """The numbers in a result object or mapping. `outliers` becomes 1, 0, or NaN where not scored."""
    fields = result if isinstance(result, Mapping) else vars(result)
    answer = {
        name: np.atleast_1d(np.asarray(value, dtype=np.float64))
        for name, value in fields.items()
        if isinstance(value, np.ndarray | np.number | float | int | tuple) and name != "notes"
    }
    if "scored" in answer:
        answer["outliers"] = np.where(answer.pop("scored") == 1, answer["outliers"], np.nan)
    return answer


@dataclass(frozen=True)
class Port:
    """Called as `function(x, **other_arrays, **settings, **options)`. Must be picklable."""

    function: Callable[..., Any]
    options: Mapping[str, Any] = field(default_factory=dict)
    read: Callable[[Any], dict[str, Floats]] = numeric_fields  # outside the timed part


def run_port(
    port: Port,
    data: Dataset,
    settings: Mapping[str, Any],
    repeats: int = 1,
    measure_memory: bool = False,
    threads: int = 1,
) -> Outcome:
    """A typed input error is an outcome. Any other error is a fault of ours, and is not caught."""
    arrays = data.others
    x, arguments = data.x, {**arrays, **settings, **port.options}
    shown = ["x", *(f"{name}={name}" for name in arrays)]
    shown += [f"{name}={value!r}" for name, value in arguments.items() if name not in arrays]
    call = f"{port.function.__name__}({', '.join(shown)})"
    memory = PeakMemory() if measure_memory else None
    seconds = []
    try:
        with native.thread_limit(threads):
            for _ in range(repeats):
                began = time.perf_counter()
                result = port.function(x, **arguments)
                seconds.append(time.perf_counter() - began)
    except native.InputError as error:
        message = data.with_own_names(str(error))
        return Outcome(status=Status.ERROR, message=message, error_type=type(error).__name__, call=call)
    except ModuleNotFoundError as error:  # a peer's library
        return Outcome(status=Status.UNAVAILABLE, message=f"the Python package {error.name} is not installed")
    return Outcome(
        added_bytes=memory.added_bytes() if memory else None,
        status=Status.ANSWERED,
        answer=port.read(result),
        call=call,
        warnings=tuple(map(data.with_own_names, getattr(result, "notes", ()))),
        seconds=tuple(seconds),
    )
