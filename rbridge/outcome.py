"""How a call in a child process ended."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

type Answer = Mapping[str, NDArray[np.float64]]


class Status(StrEnum):
    ANSWERED = "answered"
    ERROR = "error"  # raised inside the method
    TIMED_OUT = "timed out"
    OUT_OF_MEMORY = "out of memory"
    CRASHED = "crashed"  # the process ended without a result, whatever its exit status
    UNAVAILABLE = "unavailable"  # the method never started: no R, no package, no such function
    UNREADABLE = "unreadable"  # the method returned something that is not an answer


@dataclass(frozen=True, kw_only=True)
class Outcome:
    status: Status
    answer: Answer = field(default_factory=dict)
    message: str = ""  # why there is no answer
    error_type: str = ""  # the class of a Python error
    call: str = ""  # the code that ran
    warnings: tuple[str, ...] = ()
    printed: str = ""
    versions: Mapping[str, str] = field(default_factory=dict)
    seconds: tuple[float, ...] = ()  # of each repeat, timed round the method alone
    conversion_seconds: float = 0.0
    added_bytes: int | None = None  # peak resident memory above the level before the call

    @property
    def answered(self) -> bool:
        return self.status is Status.ANSWERED
