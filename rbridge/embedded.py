"""Everything that touches rpy2. Runs in the child only."""

import os
import sys
import time
from collections.abc import Mapping
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rbridge.locate import R_SOURCES
from rbridge.memory import PeakMemory
from rbridge.outcome import Outcome, Status

type Input = NDArray[Any] | float | bool | str | tuple[str, ...]


def start() -> Outcome:
    try:
        _runner()
    except ModuleNotFoundError:
        message = "rpy2 is not installed. Install it with: pip install 'outlierbench[r]'"
        return Outcome(status=Status.UNAVAILABLE, message=message)
    except Exception as error:  # rpy2 reports a mismatch with R through several unrelated classes
        return Outcome(status=Status.UNAVAILABLE, message=_mismatch_message(error))
    return Outcome(status=Status.ANSWERED)


def run(adapter: str, inputs: Mapping[str, Input], repeats: int, measure_memory: bool) -> Outcome:
    runner = _runner()
    file, name = adapter.split(":")
    began = time.perf_counter()
    r_inputs = _to_r_list(inputs)
    conversion_seconds = time.perf_counter() - began
    job = runner["prepare"](str(R_SOURCES / "adapters" / f"{file}.R"), name, r_inputs)
    if measure_memory:
        runner["collect_garbage"]()
    memory = PeakMemory() if measure_memory else None
    runner["execute"](job, repeats)
    added_bytes = memory.added_bytes() if memory else None
    report = _named(runner["conclude"](job))
    began = time.perf_counter()
    answer = {key: _from_r(value) for key, value in _named(report["answer"]).items()}
    return Outcome(
        status=Status(report["status"][0]),
        answer=answer,
        message=report["message"][0],
        call=report["call"][0],
        warnings=tuple(report["warnings"]),
        versions=_named(report["versions"]),
        seconds=tuple(report["seconds"]),
        conversion_seconds=conversion_seconds + time.perf_counter() - began,
        added_bytes=added_bytes,
    )


@cache
def _runner() -> Any:
    from rpy2 import rinterface
    from rpy2.rinterface_lib import callbacks, embedded

    callbacks.consolewrite_print = callbacks.consolewrite_warnerror = _write
    embedded.set_initoptions(("outlierbench", "--quiet", "--no-save", "--no-restore"))
    rinterface.initr(interactive=False)
    runner = rinterface.baseenv["new.env"](parent=rinterface.baseenv[".BaseNamespaceEnv"])
    rinterface.baseenv["sys.source"](str(R_SOURCES / "runner.R"), envir=runner)
    return runner


def _write(text: str) -> None:
    sys.stdout.write(text)


def _mismatch_message(error: Exception) -> str:
    description = Path(os.environ["R_HOME"], "library", "base", "DESCRIPTION").read_text()
    r_version = description.partition("Version:")[2].split()[0]
    rpy2_version = next(
        (found.version for found in metadata.distributions(name="rpy2")), "of unknown version"
    )
    return (
        f"rpy2 {rpy2_version} cannot load R {r_version} at {os.environ['R_HOME']} ({error}). "
        "Install an rpy2 that matches: 3.6.7 and later need R 4.5 or later; for R 4.4 install "
        "rpy2==3.6.6 rpy2-rinterface==3.6.5 rpy2-robjects==3.6.4."
    )


def _to_r_list(inputs: Mapping[str, Input]) -> Any:
    from rpy2 import rinterface

    values = rinterface.ListSexpVector([_to_r(value) for value in inputs.values()])
    values.names = rinterface.StrSexpVector(list(inputs))
    return values


def _to_r(value: Input) -> Any:
    """Numbers travel as doubles only: R's integers overflow at 2^31, and its integer NA is a number here."""
    from rpy2 import rinterface

    if isinstance(value, str | tuple):
        return rinterface.StrSexpVector([value] if isinstance(value, str) else value)
    if isinstance(value, bool):
        return rinterface.BoolSexpVector([value])
    array = np.asarray(value, dtype=np.float64)
    vector = rinterface.FloatSexpVector.from_memoryview(memoryview(array.ravel(order="F")))
    if array.ndim > 1:
        vector.do_slot_assign("dim", rinterface.IntSexpVector(array.shape))
    return vector


def _from_r(vector: Any) -> NDArray[np.float64]:
    shape = tuple(vector.do_slot("dim")) if "dim" in vector.list_attrs() else (len(vector),)
    if not len(vector):
        return np.empty(shape)
    values = np.frombuffer(vector.memoryview().tobytes(order="F")).reshape(shape, order="F")
    # R's NA is a signalling NaN, which makes numpy warn wherever it is used.
    return np.where(np.isnan(values), np.nan, values)


def _named(vector: Any) -> dict[str, Any]:
    return dict(zip(vector.names, vector, strict=True)) if len(vector) else {}
