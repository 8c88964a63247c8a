"""A child process that runs functions under limits. A hang or a crash is an outcome, not an exception."""

import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import IO, Any, Self

import psutil

from rbridge.outcome import Outcome, Status
from rbridge.scratch import Scratch, descendants, import_path, require_room
from rbridge.sources import note_reads

PRINTED_BYTES = 4000
_WATCH_SECONDS = 0.02  # a process touches some 50 MB of new memory in this time
_CENSUS_SECONDS = 0.25  # listing descendants reads the whole process table
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")


@dataclass(frozen=True, kw_only=True)
class Limits:
    seconds: float = 300.0  # per call
    gigabytes: float = 16.0  # resident, with the processes that it starts
    threads: int = 1
    folders: tuple[str, ...] = ()  # more that users' code may use, besides those that it lives and starts in


def _open_transient(name: str, flags: int) -> int:
    """Open a file that Windows, which removes no open file, will remove when its last holder ends."""
    return os.open(name, flags | getattr(os, "O_TEMPORARY", 0), 0o600)


def _resident_bytes(process: psutil.Process) -> int:
    with suppress(psutil.Error):
        return process.memory_info().rss
    return 0


class Worker:
    """A child process, which starts on the first call, and again after a call that ended it."""

    def __init__(self, limits: Limits, environment: Mapping[str, str] | None = None) -> None:
        self.limits = limits
        self._environment = dict(environment or {})
        self._child: _Child | None = None
        self._has_been_called = False
        self._kept: object = None
        self.outside = ""  # what the code did that bars it from running again; see `Effects.outside`

    def start_early(self, module: str) -> None:
        """Have the child start and import `module` while the caller does something else."""
        self._child = self._child or _Child(self.limits, self._environment, module)

    def keep(self, argument: object) -> None:
        """Have the child keep this argument, which no call changes, until another is kept. So it is sent once."""
        self._kept = argument

    def call(self, function: Callable[..., Outcome], *arguments: Any, grace: float = 0.0) -> Outcome:
        """Run an importable function in the child, allowing `grace` seconds beyond the limit."""
        if self.outside:
            return Outcome(status=Status.UNAVAILABLE, message=f"It was not run again, since {self.outside}.")
        child = self._child = self._child or _Child(self.limits, self._environment)
        self._has_been_called = True
        try:
            sent = [child.held(one) if one is self._kept and one is not None else one for one in arguments]
            outcome = child.ask((function, sent), self.limits.seconds + grace, self.limits.gigabytes)
            outcome = replace(outcome, printed=child.new_output())
            if not outcome.answered:  # a full disk is no fault of the code
                last_words = outcome.printed if outcome.status is Status.CRASHED else ""
                require_room(child.scratch.path, [outcome.message, *outcome.warnings, last_words])
        except BaseException:
            self.close()
            raise
        if outcome.effects:
            self.outside = outcome.effects.outside
            note_reads([Path(name) for name in (*outcome.effects.read, *outcome.effects.modules)])
        if outcome.status in (Status.TIMED_OUT, Status.OUT_OF_MEMORY, Status.CRASHED):
            self.close()
        return outcome

    @property
    def running(self) -> bool:
        """Whether the child has been called. Until then, it may still be starting."""
        return self._has_been_called

    def close(self) -> None:
        child, self._child, self._has_been_called = self._child, None, False
        if child is not None:
            child.end()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


@dataclass(frozen=True)
class _Held:
    """Arrives in the child as the argument that it holds, which is sent along if it is `new`."""

    new: tuple[object, ...]

    def __reduce__(self) -> tuple[Callable[..., object], tuple[object, ...]]:
        return _hold, self.new


_held: list[object] = []  # in the child


def _hold(*new: object) -> object:
    if new:
        _held[:] = new
    return _held[0]


class _Child:
    def __init__(self, limits: Limits, environment: Mapping[str, str], *modules: str) -> None:
        # A killed R leaves its temporary files behind, so they go where the parent can remove them.
        self.scratch = Scratch()
        printed = self.scratch.path / "output.txt"
        self._seen = 0
        self._held: object = None
        with open(printed, "ab", opener=_open_transient) as log:
            self._log = open(printed, "rb", buffering=0, opener=_open_transient)  # noqa: SIM115 (see `end`)
            self._process = subprocess.Popen(
                [sys.executable, "-Pu", "-m", "rbridge.child", *modules],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                # Ctrl-C is for the parent alone. Each system reads one of these.
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
                env={
                    **os.environ,
                    **dict.fromkeys(_THREAD_VARIABLES, str(limits.threads)),
                    "TMPDIR": str(self.scratch.path),
                    "OUTLIERBENCH_FOLDERS": os.pathsep.join(limits.folders),
                    "PYTHONIOENCODING": "utf-8:backslashreplace",
                    "PYTHONPATH": import_path(),
                    **environment,
                    **self.scratch.environment(),
                },
            )
        self._watched = psutil.Process(self._process.pid)
        self._family = [self._watched]
        self._replies: SimpleQueue[Outcome | None] = SimpleQueue()
        threading.Thread(target=self._listen, args=(self._process.stdout,), daemon=True).start()

    def _listen(self, pipe: IO[bytes]) -> None:
        with pipe, suppress(EOFError, pickle.UnpicklingError):
            while True:
                self._replies.put(pickle.load(pipe))
        self._replies.put(None)

    def held(self, argument: object) -> "_Held":
        is_new, self._held = argument is not self._held, argument
        return _Held((argument,) if is_new else ())

    def ask(self, request: object, seconds: float, gigabytes: float) -> Outcome:
        assert self._process.stdin is not None
        with suppress(OSError):  # a dead child is reported below
            pickle.dump(pickle.dumps(request), self._process.stdin)
            self._process.stdin.flush()
        began = counted = time.monotonic()
        while (now := time.monotonic()) < began + seconds:
            with suppress(Empty):
                return self._replies.get(timeout=_WATCH_SECONDS) or self._crash()
            if now > counted + _CENSUS_SECONDS:
                self._family, counted = [self._watched, *descendants(self._watched)], now
            if sum(map(_resident_bytes, self._family)) > gigabytes * 1e9:
                return Outcome(status=Status.OUT_OF_MEMORY, message=f"it needs more than {gigabytes:g} GB")
        return Outcome(status=Status.TIMED_OUT, message=f"stopped at the limit of {seconds:g} s")

    def _crash(self) -> Outcome:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(timeout=5)
        code = self._process.returncode or 0
        how = f"signal {-code}" if code < 0 else f"exit status {code}"
        return Outcome(status=Status.CRASHED, message=f"the process ended without a result ({how})")

    def new_output(self) -> str:
        end = self._log.seek(0, os.SEEK_END)
        self._log.seek(max(self._seen, end - PRINTED_BYTES))
        self._seen = end
        return self._log.read().decode(errors="replace").replace(os.linesep, "\n").strip()

    def end(self) -> None:
        self.scratch.end_processes()
        self._process.kill()
        self._process.wait()
        assert self._process.stdin is not None
        with suppress(OSError):
            self._process.stdin.close()
        self._log.close()
        self.scratch.close()
