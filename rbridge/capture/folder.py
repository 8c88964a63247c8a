"""A capture on disk. Format 2 is two files, which only their owner can read.

capture.json   the format's number, the `Run`, and where each value lies in the other file
values.bin     values in the format of `rbridge.encoding`, each distinct one once

Format 1 differs only in that its calls have no effects, repeats or branches, and were thinned out by their count.
"""

import os
import shutil
from collections import deque
from dataclasses import dataclass, field, replace
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import IO
from weakref import WeakValueDictionary

import msgspec

from rbridge.branches import Branch, BranchCount, Source
from rbridge.capture.records import Key, Run
from rbridge.encoding import EncodingError, decode
from rbridge.values import List, Value, Vector

FORMAT = 2
INDEX, VALUES = "capture.json", "values.bin"
_LONG_BYTES = 100_000
# How each begins, if we wrote it.
SIGNATURES = {INDEX: rb'\{\s*"format":\s*\d+,\s*"run"', VALUES: rb"RVAL|\Z"}


class CaptureError(Exception):
    """A capture cannot be made or read. The message says what to do."""


@dataclass(frozen=True)
class _Stored:
    offset: int
    size: int
    sha256: str
    items: tuple[Key, ...] = ()  # a large list, such as a frame, is stored without its items


_long_vectors: WeakValueDictionary[tuple[str, _Stored], Vector] = WeakValueDictionary()


@dataclass(frozen=True)
class _Version:
    format: int


@dataclass(frozen=True)
class _Index(_Version):
    run: Run
    values: tuple[_Stored, ...]


@dataclass(frozen=True)
class Capture:
    folder: Path
    run: Run
    _values: tuple[_Stored, ...]
    format: int = FORMAT
    # The latest tables, with which the next mostly shares its columns.
    _recent: deque[Value] = field(default_factory=lambda: deque(maxlen=3), repr=False, compare=False)

    @property
    def has_effects(self) -> bool:
        return self.format >= 2

    @cached_property
    def _file(self) -> str:
        return str((self.folder / VALUES).absolute())

    def value(self, key: Key) -> Value:
        try:
            value = self._read(key)
        except (OSError, ValueError) as error:
            raise CaptureError(f"Cannot read {self.folder / VALUES}. {error} Capture again.") from None
        if self._values[key].items:
            self._recent.append(value)
        return value

    def _read(self, key: Key) -> Value:
        if not 0 <= key < len(self._values) or any(item >= key for item in self._values[key].items):
            raise EncodingError(f"{INDEX} names a value that it does not hold.")
        stored = self._values[key]
        value = _read_stored(self._file, stored)
        if isinstance(value, List) and stored.items:
            return replace(value, items=tuple(map(self._read, stored.items)))
        return value


def _read_stored(path: str, stored: _Stored) -> Value:
    """A long vector is read only if this process does not hold it, and is pickled as its place in the file."""
    if stored.size >= _LONG_BYTES and (held := _long_vectors.get((path, stored))) is not None:
        return held
    with open(path, "rb") as file:
        file.seek(stored.offset)
        encoded = file.read(min(stored.size, os.fstat(file.fileno()).st_size))
    if sha256(encoded).hexdigest() != stored.sha256:
        raise EncodingError("A value is not the one that was saved.")
    value = decode(encoded)
    if isinstance(value, Vector) and stored.size >= _LONG_BYTES:
        object.__setattr__(value, "origin", (_read_stored, (path, stored)))
        _long_vectors[path, stored] = value
    return value


def read_capture(folder: Path) -> Capture:
    try:
        document = (folder / INDEX).read_bytes()
        if (version := msgspec.json.decode(document, type=_Version).format) not in (1, FORMAT):
            raise CaptureError(
                f"The capture in {folder} has format {version}. Upgrade outlierbench to read it."
            )
        index = msgspec.json.decode(document, type=_Index)
    except OSError as error:
        raise CaptureError(
            f"Cannot read {folder / INDEX}: {error.strerror}. Name a folder that `outlierbench capture` wrote."
        ) from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise CaptureError(f"{folder / INDEX} is damaged: {error}. Capture again.") from None
    if not {call.function for call in index.run.calls} <= {function.name for function in index.run.functions}:
        raise CaptureError(f"{folder / INDEX} is damaged: a call has no function. Capture again.")
    return Capture(folder, index.run, index.values, version)


class Draft:
    """A capture in the making, in a private work folder."""

    def __init__(self, work: Path) -> None:
        self._work = work
        self._keys: dict[tuple[str, tuple[Key, ...]], Key] = {}
        self._places: dict[str, int] = {}
        self._values: list[_Stored] = []
        self._branches: dict[Branch, int] = {}
        self._sources: dict[str, Source] = {}
        _private(work / VALUES).close()

    def add(self, encoded: bytes, items: tuple[Key, ...]) -> Key:
        digest = sha256(encoded).hexdigest()
        if digest not in self._places:
            with (self._work / VALUES).open("ab") as file:
                self._places[digest] = file.tell()
                file.write(encoded)
        if (digest, items) not in self._keys:
            self._keys[digest, items] = len(self._values)
            self._values.append(_Stored(self._places[digest], len(encoded), digest, items))
        return self._keys[digest, items]

    def add_branches(self, table: BranchCount) -> list[int]:
        """Keep the branches, and give the place of each among all that are kept."""
        self._sources |= table.sources
        return [self._branches.setdefault(branch, len(self._branches)) for branch in table.branches]

    def publish(self, run: Run, folder: Path) -> Capture:
        """Write the capture to `folder`. An earlier one is replaced only once both new files are beside it."""
        if self._branches or any(call.branches is not None for call in run.calls):
            run = replace(run, branches=BranchCount(branches=tuple(self._branches), sources=self._sources))
        with _private(self._work / INDEX) as file:
            file.write(msgspec.json.encode(_Index(FORMAT, run, tuple(self._values))))
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        arrivals = {name: folder / f".{name}.part" for name in (VALUES, INDEX)}
        try:
            for name, arrival in arrivals.items():
                _private(arrival).close()  # or a copy from another disk would be readable until it is whole
                shutil.move(self._work / name, arrival)
            for name, arrival in arrivals.items():
                arrival.replace(folder / name)
        finally:
            for arrival in arrivals.values():
                arrival.unlink(missing_ok=True)
        return Capture(folder, run, tuple(self._values))


def _private(path: Path) -> IO[bytes]:
    return open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600))
