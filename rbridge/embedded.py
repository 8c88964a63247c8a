"""Everything that touches rpy2. Runs in the child only."""

import math
import os
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from importlib import metadata
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rbridge import sources
from rbridge.branches import read_count
from rbridge.code import RCode
from rbridge.encoding import decode
from rbridge.locate import R_SOURCES
from rbridge.memory import PeakMemory
from rbridge.missing import lacks_something
from rbridge.observing import observe, throwaway
from rbridge.outcome import CallFacts, Effects, Outcome, Statement, Statements, Status, from_answer
from rbridge.r_watching import CALLBACKS, real_name
from rbridge.values import List, Value, Vector

type Input = NDArray[Any] | float | bool | str | tuple[str, ...]
type Role = Literal["adapters", "script", "whole"]

_FOR_SCRIPTS = ("basics", "job", "encoding", "syntax", "file_hooks", "script/files", "script/changes",
                "script/accidents",
                "script/state", "script/statements", "script/effects", "script/packages", "script/in_place",
                "script/reach", "script/running_alone", "script/loading", "script/calling", "script/counting",
                "branches/places", "branches/probes", "branches/rewriting", "branches/reaching")  # fmt: skip
_FILES = {
    "adapters": ("basics", "job", "runner"),
    "script": _FOR_SCRIPTS,
    "whole": (*_FOR_SCRIPTS, "whole/running", "whole/statements", "whole/steps", "whole/variables",
              "whole/columns", "whole/printing", "whole/counting"),
}  # fmt: skip
_USED = ("limit_memory", "collect_garbage", "prepare", "execute", "conclude", "set_up", "throwaway", "unload",
         "program_for", "report_on_script")  # fmt: skip
# A script's R reads these files itself, just as Rscript does.
_WITHOUT_START_UP_FILES = ("--no-init-file", "--no-site-file", "--no-environ")
_PIECE_BYTES = 2**16  # small enough to stay in the processor's cache
_r: dict[str, Any] = {}  # what Python uses of those files
_lent: dict[str, Any] = {}  # Python's functions that R calls, which live only while they are held here


class Request(NamedTuple):
    """One call of a user's R, as `RSession.call` describes it. The bytes are encoded lists."""

    subject: bytes
    arguments: bytes
    variables: bytes
    seed: int | None
    counts_branches: bool
    repeats: int
    measure_memory: bool


def start(role: Role, gigabytes: float) -> Outcome:
    try:
        scope = _start_r(role)
    except ModuleNotFoundError:
        message = "rpy2 is not installed. Install it with: pip install rpy2"
        return Outcome(status=Status.UNAVAILABLE, message=message)
    except Exception as error:  # rpy2 reports a mismatch with R through several unrelated classes
        return Outcome(status=Status.UNAVAILABLE, message=_mismatch_message(error))
    _r.update({name: scope[name] for name in _USED if name in scope})
    _r["limit_memory"](gigabytes)
    if role != "adapters":
        _lend_callbacks()
        _r["set_up"]()
    return Outcome(status=Status.ANSWERED)


def run(adapter: str, inputs: Mapping[str, Input], repeats: int, measure_memory: bool) -> Outcome:
    file, name = adapter.split(":")
    began = time.perf_counter()
    r_inputs = _to_r_list(inputs)
    conversion_seconds = time.perf_counter() - began
    job = _r["prepare"](str(R_SOURCES / "adapters" / f"{file}.R"), name, r_inputs)
    added_bytes = _execute(job, repeats, measure_memory)
    report = _named(_r["conclude"](job))
    outcome = _outcome(report, _named(report["versions"]), added_bytes)
    began = time.perf_counter()
    value = from_answer({key: _from_r(numbers) for key, numbers in _named(report["answer"]).items()})
    return replace(outcome, value=value, conversion_seconds=conversion_seconds + time.perf_counter() - began)


def call(code: RCode, started_in: Path, request: Request) -> Outcome:
    """Run a user's R in the throwaway folder."""
    folder = started_in if code.file is None else code.file.parent
    run = partial(_call, request, folder)
    outcome = observe(run, [folder, started_in], code)
    assert outcome.effects and outcome.facts
    scripts = {code.file, *(Path(os.path.normpath(folder / name)) for name in outcome.facts.sources)}
    read = {file: digest for file, digest in outcome.effects.read.items() if Path(file) not in scripts}
    warnings = tuple(map(throwaway().restored, outcome.warnings))
    facts = replace(outcome.facts, read={sources.relative_name(file, folder): read[file] for file in read})
    return replace(outcome, effects=replace(outcome.effects, read=read), facts=facts, warnings=warnings)


def _call(request: Request, folder: Path) -> Outcome:
    seed = math.nan if request.seed is None else float(request.seed)
    values = map(_raw, (request.subject, request.arguments, request.variables))
    job = _r["prepare"](*values, seed, request.counts_branches)
    added_bytes = _execute(job, request.repeats, request.measure_memory)
    concluded = _r["conclude"](job)
    # rpy2 takes far longer over each part of a list than `decode` does.
    report = {**_as_lists(decode(_view(concluded[0]))), **_context(bytes(_view(concluded[1])))}
    outcome = _outcome(report, dict(report["versions"]), added_bytes)
    if outcome.status is Status.ERROR and lacks_something(outcome.message):
        outcome = replace(outcome, status=Status.UNCALLABLE)
    outcome = replace(outcome, facts=_facts(report, folder))
    if len(report["branches"]):
        outcome = replace(outcome, branches=read_count(report["branches"], folder, real_name))
    if not outcome.answered:
        return outcome
    began = time.perf_counter()
    parts = decode(_view(concluded[2]))
    assert isinstance(parts, List)
    value, arguments, changed_globals = parts.items
    return replace(
        outcome,
        value=value,
        effects=Effects(arguments=_by_name(arguments), globals=_by_name(changed_globals)),
        conversion_seconds=report["conversion_seconds"][0] + time.perf_counter() - began,
    )


def _by_name(values: Value) -> dict[str, Value]:
    return dict(zip(values.names or (), values.items, strict=True)) if isinstance(values, List) else {}


def unload() -> Outcome:
    return Outcome(status=Status.ANSWERED if _r["unload"]()[0] else Status.UNAVAILABLE)


def run_whole(
    script: str, arguments: Sequence[str], folder: Path, *, is_watched: bool, counts_branches: bool
) -> dict[str, Any]:
    """Run a script at R's top level, and give the report of rbridge/r/whole/running.R as lists and dicts."""
    from rpy2 import rinterface
    from rpy2.rinterface_lib.openrlib import ffi, rlib

    program = _r["program_for"](script, _to_r(tuple(arguments)), str(folder), is_watched, counts_branches)
    # It always ends with a jump to the top level, and the report says why.
    rlib.R_tryEval(program.__sexp__._cdata, rinterface.globalenv.__sexp__._cdata, ffi.new("int *"))
    return {name: _plain(part) for name, part in _named(_r["report_on_script"]()).items()}


def _plain(vector: Any) -> Any:
    from rpy2 import rinterface

    items = [_plain(item) if isinstance(vector, rinterface.ListSexpVector) else item for item in vector]
    return dict(zip(vector.names, items, strict=True)) if "names" in vector.list_attrs() else items


@lru_cache(maxsize=1)
def _context(encoded: bytes) -> Any:
    """Read the part of a report that one call after another has the same."""
    return _as_lists(decode(encoded))


def _as_lists(value: Value) -> Any:
    """Give what `_plain` gives, for a value that has been decoded."""
    if isinstance(value, Vector):
        items = value.data.tobytes() if value.kind == "raw" else value.data.tolist()
    else:
        items = list(map(_as_lists, value.items)) if isinstance(value, List) else []
    names = value.names if isinstance(value, Vector | List) else None
    return items if names is None else dict(zip(names, items, strict=True))


def _execute(job: Any, repeats: int, measure_memory: bool) -> int | None:
    """Carry out a job, and give the memory that it added if that is asked for."""
    if measure_memory:
        _r["collect_garbage"]()
    memory = PeakMemory() if measure_memory else None
    _r["execute"](job, repeats)
    return memory.added_bytes() if memory else None


def _outcome(report: Mapping[str, Any], versions: Mapping[str, str], added_bytes: int | None) -> Outcome:
    return Outcome(
        status=Status(report["status"][0]),
        message=report["message"][0],
        call=report["call"][0],
        warnings=tuple(report["warnings"]),
        versions=versions,
        seconds=tuple(report["seconds"]),
        added_bytes=added_bytes,
    )


def _facts(report: Mapping[str, Any], folder: Path) -> CallFacts:
    ran, skipped = _statements(report["statements"], folder)
    return CallFacts(
        formals=tuple(report["formals"]),
        delivered=tuple(report["delivered"]),
        drew_random=report["drew_random"][0],
        met_accident=report["met_accident"][0],
        next_uniform=next(iter(report["next_uniform"]), None),
        generator=tuple(report["generator"]),
        ran=ran,
        skipped=skipped,
        sources=sources.digests(map(real_name, report["sources"]), folder),
        libraries=tuple(sources.relative_name(real_name(path), folder) for path in report["libraries"]),
        profile=report["profile"][0],
    )


@lru_cache(maxsize=1)
def _statements(encoded: bytes, folder: Path) -> tuple[tuple[Statement, ...], tuple[Statement, ...]]:
    """Give those that ran, and those that were skipped. One call after another has the same."""
    columns: Any = decode(encoded)
    files, *others = (column.data.tolist() for column in columns.items)
    names = {file: sources.relative_name(real_name(file), folder) for file in set(files)}
    statements: dict[bool, list[Statement]] = {True: [], False: []}
    for file, line, text, ran in zip(files, *others, strict=True):
        statements[ran].append(Statement(names[file], line, text))
    return Statements(statements[True]), Statements(statements[False])


def _start_r(role: Role) -> Any:
    import rpy2.situation

    # As it loads, rpy2 would start a whole R to learn a path that it never uses.
    vars(rpy2.situation)["r_ld_library_path_from_subprocess"] = lambda home: ""
    from rpy2 import rinterface
    from rpy2.rinterface_lib import callbacks, embedded

    callbacks.consolewrite_print = callbacks.consolewrite_warnerror = _write
    options = _WITHOUT_START_UP_FILES if role == "adapters" else ()
    embedded.set_initoptions(("outlierbench", "--quiet", "--no-save", "--no-restore", *options))
    rinterface.initr(interactive=False)
    scope = rinterface.baseenv["new.env"](parent=rinterface.baseenv[".BaseNamespaceEnv"])
    # As text, since until it has run R may be unable to spell a path.
    rinterface.evalr((R_SOURCES / "locale.R").read_text("utf-8"), envir=scope)
    for name in _FILES[role]:
        rinterface.baseenv["sys.source"](str(R_SOURCES / f"{name}.R"), envir=scope)
    return scope


def _lend_callbacks() -> None:
    from rpy2 import rinterface
    from rpy2.rinterface_lib.conversion import _cdata_to_rinterface
    from rpy2.rinterface_lib.openrlib import rlib

    def on_texts(callback: Callable[..., Sequence[str] | None], *vectors: Any) -> Any:
        return rinterface.StrSexpVector(callback(*(text for vector in vectors for text in vector)) or [])

    def duplicate(value: Any) -> Any:  # base R has no deep copy
        return _cdata_to_rinterface(rlib.Rf_duplicate(value.__sexp__._cdata))

    callbacks = {name: partial(on_texts, callback) for name, callback in CALLBACKS.items()}
    on_vectors = {
        "duplicate": duplicate,
        "write_numbers": lambda *given: _to_r(_write_numbers(*given)),
        "are_as_written": lambda *given: _to_r(_are_as_written(*given)),
    }
    for name, callback in {**callbacks, **on_vectors}.items():
        _r["throwaway"][name] = _lent[name] = rinterface.rternalize(callback)


def _write_numbers(vector: Any, file: Any) -> bool:
    """Write a vector's memory to a file, without the copies that writeBin() makes. False if that fails."""
    try:
        Path(file[0]).write_bytes(_view(vector))
    except OSError:
        return False
    return True


def _are_as_written(vector: Any, file: Any) -> bool:
    memory = _view(vector)
    with open(file[0], "rb") as stream:
        pieces = (memory[start : start + _PIECE_BYTES] for start in range(0, len(memory), _PIECE_BYTES))
        return all(stream.read(_PIECE_BYTES) == piece.tobytes() for piece in pieces) and not stream.read(1)


def _raw(encoded: bytes) -> Any:
    from rpy2 import rinterface

    return rinterface.ByteSexpVector.from_memoryview(memoryview(encoded))


def _view(vector: Any) -> memoryview:
    """Give the memory of a vector of bytes or numbers, which rpy2 offers only item by item or as a copy."""
    from rpy2.rinterface_lib.openrlib import ffi, rlib

    start_of, size = {rlib.RAWSXP: (rlib.RAW, 1), rlib.REALSXP: (rlib.REAL, 8)}.get(
        vector.typeof, (rlib.INTEGER, 4)
    )
    return memoryview(ffi.buffer(start_of(vector.__sexp__._cdata), size * len(vector)))


def _write(text: str) -> None:
    sys.stdout.write(text)


def _mismatch_message(error: Exception) -> str:
    description = Path(os.environ["R_HOME"], "library", "base", "DESCRIPTION").read_text("utf-8")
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
    """Convert an adapter's input. Numbers travel as doubles only, since R's integers overflow at 2^31."""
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
