"""The parent's handle on R."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Self

from rbridge import embedded, sources
from rbridge.code import RCode
from rbridge.embedded import Input
from rbridge.encoding import EncodingError, encode
from rbridge.locate import NoRError, r_environment, references_environment
from rbridge.outcome import Outcome, Status
from rbridge.throwaway import Stamp, stamp_of
from rbridge.values import Value, Vector, named_list, text, vector
from rbridge.worker import Limits, Worker

_START_SECONDS = 60.0
_QUOTED_CHARACTERS = 300
_VERSIONS = """vapply(packages, FUN.VALUE = "", function(name) {
  found <- system.file("DESCRIPTION", package = name, lib.loc = c(libraries, .libPaths()))
  if (nzchar(found)) read.dcf(found, "Version")[1] else ""
})"""


class RSession:
    """Runs R code. R starts when it is first needed, and again if it dies.

    The adapters share one R, which reads no start-up file. Each script of a user's has another to itself,
    so that nothing it sets, attaches or defines can reach the adapters or the next script.
    """

    def __init__(
        self, limits: Limits | None = None, *, disabled: bool = False, library: Path | None = None
    ) -> None:
        self.limits = limits or Limits()
        self._failure: Outcome | None = None
        try:
            if disabled:
                raise NoRError("R was switched off for this run.")
            self._environment = r_environment()
            if library:  # in which a user's R looks first
                others = self._environment.get("R_LIBS", os.environ.get("R_LIBS"))
                self._environment = {
                    **self._environment,
                    "R_LIBS": os.pathsep.join(filter(None, [str(library), others])),
                }
        except NoRError as error:
            self._environment, self._failure = {}, Outcome(status=Status.UNAVAILABLE, message=str(error))
        self._for_adapters = Worker(self.limits)
        self._for_script = self.new_worker()
        self._script: object = None  # what the second R has loaded
        self._sources: Mapping[str, str] = {}
        self._read: Mapping[Path, Stamp] = {}  # the files of which it holds copies
        self._installed: dict[tuple[str, ...], dict[str, str]] = {}

    @property
    def is_available(self) -> bool:
        """Whether R was found, and has not failed to start."""
        return self._failure is None

    @property
    def outside(self) -> str:
        """What the user's R did that bars it from running again, if anything."""
        return self._for_script.outside

    @outside.setter
    def outside(self, what: str) -> None:
        self._for_script.outside = what

    def start(self) -> Outcome | None:
        """Start R if it is not running. Returns why it cannot run, or None."""
        if self._failure is None and not self._for_adapters.running:
            self._for_adapters = Worker(self.limits, references_environment())
            if failure := self._start(self._for_adapters, "adapters"):
                self._failure = replace(failure, status=Status.UNAVAILABLE)
        return self._failure

    def run(
        self, adapter: str, inputs: Mapping[str, Input], *, repeats: int = 1, measure_memory: bool = False
    ) -> Outcome:
        """Run the adapter "FILE:NAME". An input named `seed` goes to `set.seed` before each repeat."""
        return self.start() or self._for_adapters.call(
            embedded.run, adapter, dict(inputs), repeats, measure_memory
        )

    def call(
        self,
        code: RCode,
        variables: Mapping[str, Value],
        *,
        arguments: Mapping[str, Value] | None = None,
        offered: Sequence[str] = (),
        seed: int | None = None,
        whole_file: bool = False,
        repeats: int = 1,
        measure_memory: bool = False,
        counts_branches: bool = False,
    ) -> Outcome:
        """Run a user's R. Every call starts from the state in which loading left the script.

        A call sees the `variables` by name. A bare name is given `x`, and those of the `offered` variables
        for which it has an argument. `arguments` are added to either. Only what the function needs is
        loaded, unless `whole_file` asks for the main part to be run too. With `counts_branches`, the code
        runs with probes, or not at all if it has no branch.
        """
        if self.outside:
            return Outcome(status=Status.UNAVAILABLE, message=f"It was not run again, since {self.outside}.")
        if code.file is not None and not code.file.is_file():
            return Outcome(status=Status.UNCALLABLE, message=f"the file {code.file} does not exist")
        located, started_in = replace(code, file=code.file and code.file.resolve()), Path.cwd()
        self._make_room_for(located, whole_file, started_in)
        if failure := self._start_for_script():
            return failure
        needed = code.may_name if code.is_call else ("x", *offered).__contains__
        try:
            sent = encode(named_list({name: value for name, value in variables.items() if needed(name)}))
            subject = _subject(located, whole_file, started_in)
            added = encode(named_list(arguments) if arguments else None)
        except EncodingError as error:
            return Outcome(status=Status.UNCALLABLE, message=str(error))
        request = embedded.Request(subject, added, sent, seed, counts_branches, repeats, measure_memory)
        outcome = self._for_script.call(embedded.call, located, started_in, request)
        self._read = {
            file: stamp_of(file) for file in map(Path, outcome.effects.read if outcome.effects else ())
        }
        self._sources = outcome.facts.sources if outcome.facts else {}
        sources.note_reads([sources.folder_of(code.file) / name for name in self._sources])
        return outcome

    def new_worker(self) -> Worker:
        """Make a process for a user's R, which the caller starts and closes."""
        return Worker(self.limits, self._environment)

    def installed_versions(self, packages: Sequence[str], libraries: Sequence[Path] = ()) -> dict[str, str]:
        """Give the versions of those packages that a user's R would find, even if R is switched off here."""
        key = (*packages, *map(str, libraries))
        if packages and key not in self._installed:
            given = {"packages": text(*packages), "libraries": text(*map(str, libraries))}
            with RSession(self.limits) as session:
                found = session.call(RCode.parse(_VERSIONS), given).value
            versions = zip(packages, found.data, strict=True) if isinstance(found, Vector) else ()
            self._installed[key] = {name: version for name, version in versions if version}
        return self._installed.get(key, {})

    def reload_script(self) -> None:
        """Have the next call load the script anew, so that it finds nothing that earlier calls left behind."""
        self._for_script.outside = ""
        if self._for_script.running and not self._for_script.call(embedded.unload).answered:
            self._for_script.close()

    def _make_room_for(self, code: RCode, whole_file: bool, started_in: Path) -> None:
        source = (code.file, sources.digest(code.file)) if code.file else code.packages
        script = (source, whole_file, started_in)
        has_old_copies = any(stamp_of(file) != stamp for file, stamp in self._read.items())
        if script != self._script or has_old_copies or sources.changed(code.file, self._sources):
            self._for_script.close()
        self._script = script

    def _start_for_script(self) -> Outcome | None:
        return self._failure if self._for_script.running else self.start_for_user(self._for_script, "script")

    def start_for_user(self, worker: Worker, role: embedded.Role) -> Outcome | None:
        """Start an R that reads the user's start-up files in `worker`. Returns why it cannot run, or None."""
        if self._failure is not None:
            return self._failure
        if (failure := self._start(worker, role)) is None:
            return None
        if without_start_up_files := self.start():
            return without_start_up_files
        how = f"does not end ({failure.message})" if failure.status is Status.TIMED_OUT else "stops or quits"
        message = f"One of R's start-up files, such as .Rprofile or Rprofile.site, {how}. Mend or remove it."
        if failure.printed:
            message += f" R said: {' '.join(failure.printed.split())[-_QUOTED_CHARACTERS:]}"
        return Outcome(status=Status.UNCALLABLE, message=message)

    def _start(self, worker: Worker, role: embedded.Role) -> Outcome | None:
        """Start R in `worker`. Returns how that failed, or None."""
        started = worker.call(embedded.start, role, self.limits.gigabytes, grace=_START_SECONDS)
        if started.answered:
            return None
        worker.close()
        return started

    def close(self) -> None:
        self._for_adapters.close()
        self._for_script.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


@lru_cache(maxsize=1)
def _subject(code: RCode, whole_file: bool, started_in: Path) -> bytes:
    """Encode what is to be called. One call after another has the same, which R too reads only once."""
    fields = {
        "file": None if code.file is None else text(str(code.file)),
        "text": text(code.text),
        "is_call": vector("logical", code.is_call),
        "whole_file": vector("logical", whole_file),
        "started_in": text(str(started_in)),
    }
    return encode(named_list(fields))
