"""The parent's handle on one R."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Self

from rbridge import embedded
from rbridge.embedded import Input
from rbridge.locate import NoRError, r_environment
from rbridge.outcome import Outcome, Status
from rbridge.worker import Limits, Worker

_START_SECONDS = 60.0


class RSession:
    """Runs the adapters in rbridge/r/adapters. R starts when first needed, and again if it dies."""

    def __init__(self, limits: Limits | None = None, *, disabled: bool = False) -> None:
        self.limits = limits or Limits()
        self._failure: Outcome | None = None
        try:
            if disabled:
                raise NoRError("R was switched off for this run.")
            environment = r_environment()
        except NoRError as error:
            environment, self._failure = {}, Outcome(status=Status.UNAVAILABLE, message=str(error))
        self._worker = Worker(self.limits, environment)

    def start(self) -> Outcome | None:
        """Start R if it is not running. Returns why it cannot run, or None."""
        if self._failure is None and not self._worker.running:
            started = self._worker.call(embedded.start, grace=_START_SECONDS)
            if not started.answered:
                self._worker.close()
                self._failure = replace(started, status=Status.UNAVAILABLE)
        return self._failure

    def run(
        self, adapter: str, inputs: Mapping[str, Input], *, repeats: int = 1, measure_memory: bool = False
    ) -> Outcome:
        """Run the adapter "FILE:NAME". An input named `seed` goes to `set.seed` before each repeat."""
        return self.start() or self._worker.call(embedded.run, adapter, dict(inputs), repeats, measure_memory)

    def close(self) -> None:
        self._worker.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
