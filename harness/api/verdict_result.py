"""What every result of `harness.validate` offers, whatever was compared."""

from abc import ABC, abstractmethod
from html import escape
from typing import Protocol

from harness.errors import ExitStatus


class _Results(Protocol):
    @property
    def exit_status(self) -> ExitStatus: ...


class VerdictResult(ABC):
    @property
    @abstractmethod
    def results(self) -> _Results: ...

    @property
    @abstractmethod
    def verdict(self) -> str: ...

    @property
    def agrees(self) -> bool:
        return self.exit_status is ExitStatus.SUCCESS

    @property
    def exit_status(self) -> ExitStatus:
        return self.results.exit_status

    def _repr_html_(self) -> str:
        return f"<p><b>{self.verdict}</b></p><pre>{escape(repr(self))}</pre>"
