"""What every result of `harness.validate` offers, whatever was compared."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from html import escape
from os import PathLike
from pathlib import Path
from typing import Protocol

from harness.errors import ExitStatus
from harness.reports import require_report_folder, write_report
from harness.reports.failures import remove_failures, with_lists

type Place = str | PathLike[str]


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

    def _write(
        self,
        kind: str,
        folder: Path,
        failures: Mapping[str, bytes],
        inputs: Sequence[Path | None] = (),
        exports: dict[Path, bytes] | None = None,
    ) -> Path:
        require_report_folder(folder, inputs)
        remove_failures(folder, inputs)
        beside = with_lists(folder, failures) | (exports or {})
        return write_report(kind, self.results, folder, beside)[1]

    def _repr_html_(self) -> str:
        return f"<p><b>{self.verdict}</b></p><pre>{escape(repr(self))}</pre>"
