"""Calls a Python implementation and reads its result, here or in a worker process."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, ClassVar

import numpy as np

import native
from harness.data.dataset import Dataset
from native.numerics.arrays import Floats
from rbridge import Outcome, Status, Worker
from rbridge.memory import PeakMemory
from rbridge.outcome import Answer

_START_SECONDS = 60.0

type Call = Callable[[int, bool], Outcome]  # one side, ready to run: (repeats, measure memory)
type Starter = Callable[[Call], Outcome]


def once(call: Call) -> Outcome:
    return call(1, False)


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


class UnreadableError(Exception):
    """A result is not an answer. The message says what is wrong with it."""


@dataclass(frozen=True, kw_only=True)
class PortOutcome(Outcome):
    delivered: tuple[str, ...] = ()  # the names of the arguments that the port was given, besides the data


@dataclass(frozen=True)
class Port:
    """Called as `function(x, **other_arrays, **settings, **options)`. Must be picklable."""

    is_ours: ClassVar[bool] = True  # so that a crash is our fault, and never a verdict

    function: Callable[..., Any]
    options: Mapping[str, Any] = field(default_factory=dict)
    read: Callable[[Any], dict[str, Floats]] = numeric_fields  # outside the timed part

    def prepare(self, data: Dataset, settings: Mapping[str, Any]) -> partial[Any]:
        """One call, ready to be timed."""
        return partial(self.function, data.labelled, **{**data.others, **settings, **self.options})

    def answer(self, result: Any, data: Dataset) -> Answer:
        return self.read(result)

    def failure(self, error: BaseException) -> tuple[Status, str]:
        """A typed input error is an outcome. Any other is a fault of ours, and goes on its way."""
        if isinstance(error, native.InputError):
            return Status.ERROR, str(error)
        if isinstance(error, ModuleNotFoundError):  # a peer's library
            return Status.UNAVAILABLE, f"the Python package {error.name} is not installed"
        raise error


def run_port(
    port: Port,
    data: Dataset,
    settings: Mapping[str, Any],
    repeats: int = 1,
    measure_memory: bool = False,
    threads: int = 1,
) -> Outcome:
    text, seconds = "", []
    try:
        call = port.prepare(data, settings)
        text = _as_text(call)
        memory = PeakMemory() if measure_memory else None
        with native.thread_limit(threads):
            for repeat in range(repeats):
                call = port.prepare(data, settings) if repeat else call
                began = time.perf_counter()
                result = call()
                seconds.append(time.perf_counter() - began)
        added_bytes = memory.added_bytes() if memory else None
        answer = port.answer(result, data)
    except UnreadableError as error:
        return Outcome(status=Status.UNREADABLE, message=str(error), call=text)
    except (Exception, SystemExit) as error:
        status, message = port.failure(error)
        return Outcome(status=status, message=message, error_type=type(error).__name__, call=text)
    notes = result.notes if isinstance(result, native.Detection) else ()
    return PortOutcome(
        status=Status.ANSWERED,
        delivered=tuple(call.keywords),
        answer=answer,
        call=text,
        warnings=notes,
        seconds=tuple(seconds),
        added_bytes=added_bytes,
    )


def run_port_in(
    worker: Worker,
    port: Port,
    data: Dataset,
    settings: Mapping[str, Any],
    repeats: int = 1,
    measure_memory: bool = False,
) -> Outcome:
    if not worker.running:
        # Starting Python and loading numba is not the port's doing, and does not count towards its limit.
        worker.call(_ready, grace=_START_SECONDS)
    return worker.call(run_port, port, data, settings, repeats, measure_memory, worker.limits.threads)


def _ready() -> Outcome:
    return Outcome(status=Status.ANSWERED)


def _as_text(call: partial[Any]) -> str:
    shown = (
        f"{name}={name if isinstance(value, np.ndarray) else repr(value)}"
        for name, value in call.keywords.items()
    )
    return f"{getattr(call.func, '__name__', type(call.func).__name__)}({', '.join(['x', *shown])})"
