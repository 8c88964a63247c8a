"""A child process that runs functions under limits. A hang or a crash is an outcome, not an exception."""

import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import IO, Any, Self

from rbridge.outcome import Outcome, Status

PRINTED_BYTES = 4000
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")


@dataclass(frozen=True, kw_only=True)
class Limits:
    seconds: float = 300.0  # per call
    gigabytes: float = 16.0  # of address space
    threads: int = 1


class Worker:
    """Starts on the first call, and again after a call that ended it."""

    def __init__(self, limits: Limits, environment: Mapping[str, str] | None = None) -> None:
        self.limits = limits
        self._environment = dict(environment or {})
        self._child: _Child | None = None

    def call(self, function: Callable[..., Outcome], *arguments: Any, grace: float = 0.0) -> Outcome:
        """Run an importable function in the child, allowing `grace` seconds beyond the limit."""
        child = self._child = self._child or _Child(self.limits, self._environment)
        try:
            outcome = child.ask((function, arguments), self.limits.seconds + grace)
        except BaseException:
            self.close()
            raise
        outcome = replace(outcome, printed=child.new_output())
        if outcome.status in (Status.TIMED_OUT, Status.OUT_OF_MEMORY, Status.CRASHED):
            self.close()
        return outcome

    @property
    def running(self) -> bool:
        return self._child is not None

    def close(self) -> None:
        child, self._child = self._child, None
        if child is not None:
            child.end()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class _Child:
    def __init__(self, limits: Limits, environment: Mapping[str, str]) -> None:
        # A killed R leaves its temporary files behind, so they go where the parent can remove them.
        self._folder = tempfile.TemporaryDirectory(prefix="outlierbench-", ignore_cleanup_errors=True)
        self._log = Path(self._folder.name, "output.txt")
        self._seen = 0
        with self._log.open("ab") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-Pu", "-m", "rbridge.child", self._folder.name, str(limits.gigabytes)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                start_new_session=True,
                env={
                    **os.environ,
                    **dict.fromkeys(_THREAD_VARIABLES, str(limits.threads)),
                    "TMPDIR": self._folder.name,
                    "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
                    **environment,
                },
            )
        self._replies: SimpleQueue[Outcome | None] = SimpleQueue()
        threading.Thread(target=self._listen, args=(self._process.stdout,), daemon=True).start()

    def _listen(self, pipe: IO[bytes]) -> None:
        with pipe, suppress(EOFError, pickle.UnpicklingError):
            while True:
                self._replies.put(pickle.load(pipe))
        self._replies.put(None)

    def ask(self, request: object, seconds: float) -> Outcome:
        assert self._process.stdin is not None
        with suppress(BrokenPipeError):  # a dead child is reported below
            pickle.dump(pickle.dumps(request), self._process.stdin)
            self._process.stdin.flush()
        try:
            reply = self._replies.get(timeout=seconds)
        except Empty:
            return Outcome(status=Status.TIMED_OUT, message=f"stopped at the limit of {seconds:g} s")
        if reply is not None:
            return reply
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(timeout=5)
        code = self._process.returncode or 0
        how = f"signal {-code}" if code < 0 else f"exit status {code}"
        return Outcome(status=Status.CRASHED, message=f"the process ended without a result ({how})")

    def new_output(self) -> str:
        with self._log.open("rb") as log:
            end = log.seek(0, os.SEEK_END)
            log.seek(max(self._seen, end - PRINTED_BYTES))
            self._seen = end
            return log.read().decode(errors="replace").strip()

    def end(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        assert self._process.stdin is not None
        with suppress(BrokenPipeError):
            self._process.stdin.close()
        self._folder.cleanup()
