"""How a call in a child process ended."""

import pickle
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from rbridge.branches import BranchCount
from rbridge.values import List, Value, Vector, named_list, vector

type Answer = Mapping[str, NDArray[np.float64]]  # the fields of a result that hold numbers


def as_answer(value: Value) -> Answer:
    """The fields of a list that hold doubles, as arrays of their shapes."""
    if not isinstance(value, List):
        return {}
    return {
        name: item.data.reshape(item.dim or len(item), order="F")
        for name, item in zip(value.names or (), value.items, strict=False)
        if isinstance(item, Vector) and item.kind == "double"
    }


def from_answer(answer: Answer) -> List:
    fields = {}
    for name, array in answer.items():
        shape = {"dim": vector("integer", array.shape)} if array.ndim > 1 else {}
        fields[name] = vector("double", array, attributes=shape)
    return named_list(fields)


class Status(StrEnum):
    ANSWERED = "answered"
    ERROR = "error"  # the method refused its input: any error in R, and a ValueError in Python
    FAILED = "failed"  # any other exception in Python
    TIMED_OUT = "timed out"
    OUT_OF_MEMORY = "out of memory"
    CRASHED = "crashed"  # the process ended without a result, whatever its exit status
    UNAVAILABLE = "unavailable"  # the method never started: no R, no package, no such function
    UNCALLABLE = (
        "uncallable"  # a user's R cannot be loaded or called as asked, so its function gave no verdict
    )
    UNREADABLE = "unreadable"  # the method returned something that is not an answer


@dataclass(frozen=True)
class Statement:
    """One top-level statement of a script."""

    file: str  # relative to the script's folder
    line: int
    text: str  # how it begins


class Statements(tuple[Statement, ...]):
    """One call after another has the same, so they are pickled once, and unpickled once."""

    @cached_property
    def _pickled(self) -> bytes:
        return pickle.dumps(tuple(self))

    def __reduce__(self) -> tuple[Callable[[bytes], object], tuple[bytes]]:
        return _unpickled, (self._pickled,)


@lru_cache(maxsize=2)
def _unpickled(statements: bytes) -> object:
    return pickle.loads(statements)


@dataclass(frozen=True, kw_only=True)
class CallFacts:
    """What was seen while a user's R was loaded and called."""

    formals: tuple[str, ...] = ()  # of the outermost function
    delivered: tuple[str, ...] = ()  # the variables that the call names
    drew_random: bool = False
    met_accident: bool = False  # it stopped in no check of its author's, or R's own internals warned
    next_uniform: float | None = None  # the draw that follows the call
    generator: tuple[str, ...] = ()  # RNGkind()
    ran: tuple[Statement, ...] = ()
    skipped: tuple[Statement, ...] = ()
    sources: Mapping[str, str] = field(default_factory=dict)  # see rbridge.sources
    read: Mapping[str, str] = field(default_factory=dict)  # `Effects.read`, named as the sources are
    profile: str = ""  # the .Rprofile that ran first
    libraries: tuple[str, ...] = ()  # from which it loaded packages, besides those that R starts with
    has_detector_fields_only: bool = False  # as in a recording of format 1


@dataclass(frozen=True, kw_only=True)
class Effects:
    """What a run of a user's code did besides returning."""

    files: Mapping[str, bytes | None] = field(
        default_factory=dict
    )  # by relative path; None if it was removed
    arguments: Mapping[str, Value] = field(default_factory=dict)  # changed in place, with their new values
    globals: Mapping[str, Value] = field(default_factory=dict)  # likewise
    read: Mapping[str, str] = field(default_factory=dict)  # digests by real path; "" for a file found absent
    modules: tuple[str, ...] = ()  # the files of the user's Python that are loaded
    outside: str = ""  # what it did beyond its throwaway folder, as a clause. Such code is not run again


@dataclass(frozen=True, kw_only=True)
class Outcome:
    status: Status
    value: Value = None  # all that the function returned
    read_numbers: Callable[[Value], Answer] = as_answer
    facts: CallFacts | None = None
    effects: Effects | None = None  # None where they were not observed
    message: str = ""  # why there is no answer
    error_type: str = ""  # the class of a Python error
    call: str = ""  # the code that ran
    warnings: tuple[str, ...] = ()
    printed: str = ""
    versions: Mapping[str, str] = field(default_factory=dict)
    seconds: tuple[float, ...] = ()  # of each repeat, timed round the method alone
    conversion_seconds: float = 0.0
    added_bytes: int | None = None  # peak resident memory above the level before the call
    branches: BranchCount | None = None  # of a user's R, where they were looked for
    is_of_old_recording: bool = False  # of format 1 or 2

    @property
    def answered(self) -> bool:
        return self.status is Status.ANSWERED

    @cached_property
    def answer(self) -> Answer:
        """The value's numbers, for code that computes with them."""
        return self.read_numbers(self.value)
