"""A report's folder. Under the names that we choose there, we replace or remove only what we wrote.

The folder's ledger holds the digest of each file as it was written. One that has changed since is the user's.
"""

import logging
import os
import re
from collections.abc import Buffer, Iterable, Iterator, Mapping
from contextlib import suppress
from hashlib import file_digest, sha256
from itertools import count
from pathlib import Path, PurePosixPath
from typing import Literal

import msgspec

from harness._support.files import Content, require_writable, write_files
from harness._support.results import REPORT_FILE, RESULTS_FILE
from harness.errors import UsageError

LEDGER = ".outlierbench.json"
_FAILURES = "failures"  # these hold microdata, and invite editing
_ELSEWHERE = "Move it, or name another folder with --out."

# Without a ledger, as up to release 0.2.0, a file is ours if the one named here opens in this way.
_OPENS = rb'\s*{\s*"format":\s*%b,\s*"kind":\s*"%b"'
_EARLIER = {
    REPORT_FILE: (REPORT_FILE, "<!doctype html>.* · outlierbench</title>".encode()),
    RESULTS_FILE: (RESULTS_FILE, _OPENS % (rb"\d+", rb"\w+")),
    "table.csv": (RESULTS_FILE, _OPENS % (rb"\d+", b"simulation")),
    "flags.csv": (RESULTS_FILE, _OPENS % (b"[12]", b"(detection|as_r)")),
    "imputed.csv": (RESULTS_FILE, _OPENS % (b"[12]", b"imputation")),
}


class _Ledger(msgspec.Struct):
    format: Literal[1]
    files: dict[str, list[str]]  # by their paths below the folder


class Folder:
    def __init__(self, path: Path, inputs: Iterable[Path | None] = ()) -> None:
        self.path, self._inputs = path, [file for file in inputs if file and os.path.isfile(file)]
        try:
            self.digests = msgspec.json.decode((path / LEDGER).read_bytes(), type=_Ledger).files
        except OSError:
            self.digests = {name: [digest] for name, digest in _of_earlier_release(path)}
        except (msgspec.DecodeError, UnicodeDecodeError):
            raise UsageError(
                f"{path / LEDGER}, which lists what outlierbench wrote there, is damaged or of a later release.",
                "Name another folder with --out, or upgrade outlierbench.",
            ) from None

    def require(self, names: Iterable[str]) -> None:
        """Refuse names that cannot be written, or under which lies an input or a file of the user's."""
        for name in names:
            require_writable([self.path / name], self._inputs)
            if not self._is_free(name):
                how = "has changed since outlierbench wrote it"
                if name not in self.digests:
                    how = "was not written by outlierbench"
                raise UsageError(f"{self.path / name} {how}, and would be overwritten.", _ELSEWHERE)

    def write(self, files: Mapping[str, Content], named: Mapping[Path, Content] | None = None) -> None:
        """Write `files` below the folder, and with them those that the user has `named`."""
        self.require(name for name in files if not _is_failure(name))
        files = {self._place(name) if _is_failure(name) else name: files[name] for name in files}
        kept = {name: known for name, known in self.digests.items() if os.path.exists(self.path / name)}

        def noted(name: str, content: Content) -> Iterator[Buffer]:
            digest = sha256()
            for part in [content] if isinstance(content, bytes) else content:
                digest.update(part)
                yield part
            # The ledger takes its place first. After a kill, each file is then either the old or the new one.
            kept[name] = list(filter(None, [_digest(self.path / name), digest.hexdigest()]))

        def ledger() -> Iterator[bytes]:
            yield msgspec.json.encode(_Ledger(1, kept))

        contents = {self.path / name: noted(name, content) for name, content in files.items()}
        private = {self.path / name for name in files if _is_failure(name)}
        write_files({**contents, **(named or {}), self.path / LEDGER: ledger()}, private)
        if RESULTS_FILE in files:  # what lay below the earlier report goes with it
            self._remove([name for name in self.digests if "/" in name and name not in files])

    def _is_free(self, name: str) -> bool:
        file = self.path / name
        if not os.path.exists(file):
            return True
        return _digest(file) in self.digests.get(name, ()) and not any(map(file.samefile, self._inputs))

    def _place(self, name: str) -> str:
        """Find a failing case's file a free name, beside the user's if that has taken its own."""
        if self._is_free(name):
            return name
        path = PurePosixPath(name)
        other = next(filter(self._is_free, (str(path.with_stem(f"{path.stem}-{n}")) for n in count(2))))
        note = "%s was edited or read, so it stays. This run's file is %s."
        logging.getLogger(__name__).warning(note, self.path / name, self.path / other)
        return other

    def _remove(self, names: Iterable[str]) -> None:
        """Remove files that are unchanged. A failing case that this run has read stays whole."""
        in_use = {file.resolve().parent for file in self._inputs}
        for name in names:
            file = self.path / name
            parent = file.parent.resolve()
            if parent in in_use or not parent.is_relative_to(self.path.resolve()) or not self._is_free(name):
                continue
            try:
                file.unlink(missing_ok=True)
            except OSError as error:
                cause = f"Cannot remove {file}, which an earlier run wrote: {error.strerror}."
                raise UsageError(cause, "Close or delete it.") from None
            with suppress(OSError):  # at the first that is not empty
                for folder in Path(name).parents[:-1]:
                    (self.path / folder).rmdir()


def _is_failure(name: str) -> bool:
    return _FAILURES in name.split("/")


def _digest(file: Path) -> str:
    with suppress(OSError), file.open("rb") as opened:
        return file_digest(opened, "sha256").hexdigest()
    return ""


def _of_earlier_release(folder: Path) -> Iterator[tuple[str, str]]:
    """Name the files that we wrote in a folder without a ledger, each with its digest."""
    if not os.path.isdir(folder):  # `glob` would fail on an impossible name in Python 3.12
        return
    for name, (witness, opening) in _EARLIER.items():
        with suppress(OSError), (folder / witness).open("rb") as file:
            if re.match(opening, file.read(10_000), re.DOTALL):
                yield name, _digest(folder / name)
    for listing in folder.glob(f"{_FAILURES}/**/.written.json"):
        with suppress(OSError, msgspec.DecodeError, LookupError, TypeError):
            case = msgspec.json.decode(listing.read_bytes())
            if listing.parent == folder / case["folder"]:  # and not the user's copy of it
                for name, digest in (case["checksums"] | {listing.name: _digest(listing)}).items():
                    yield f"{case['folder']}/{name}", digest
    for report in folder.glob(f"captures/*/{REPORT_FILE}"):
        below = report.parent.relative_to(folder).as_posix()
        with suppress(OSError):
            if f'"{below}/{REPORT_FILE}"'.encode() in (folder / RESULTS_FILE).read_bytes():
                yield from (
                    (f"{below}/{name}", digest) for name, digest in _of_earlier_release(report.parent)
                )
