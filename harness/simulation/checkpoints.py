"""The finished blocks of an unfinished study: one file each, beside the design that they belong to."""

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from importlib import metadata
from pathlib import Path

from harness._support.files import write_files
from harness._support.results import Record, results_bytes
from harness.errors import UsageError
from harness.simulation.design import Design

FORMAT = 1
FOLDER = "checkpoints"
_DESIGN = "design.json"


def software_version() -> str:
    return metadata.version("outlierbench")


class Checkpoints:
    def __init__(self, folder: Path, design: Design) -> None:
        self.folder = folder
        self._study = design.record() | {"outlierbench": software_version()}
        self._stamp = {"format": FORMAT, "study": sha256(results_bytes(self._study)).hexdigest()}

    def adopt(self) -> None:
        """Begin a study, or take up the same one."""
        if (self.folder / _DESIGN).exists():
            earlier = self._read(self.folder / _DESIGN, "design")["design"]
            for key, value in self._study.items():
                if earlier.get(key) != value:
                    raise UsageError(
                        f"{self.folder} holds an unfinished study with another design: {key} was "
                        f"{earlier.get(key)} and is now {value}. Run the earlier command to finish it, name "
                        "another place with --out, or delete that folder."
                    )
        else:
            write_files({self.folder / _DESIGN: results_bytes(self._stamp | {"design": self._study})})

    def has(self, block: str) -> bool:
        return self._path(block).exists()

    def save(self, block: str, tally: Record) -> None:
        write_files({self._path(block): results_bytes(self._stamp | {"tally": tally})})

    def load(self, block: str) -> Record:
        saved = self._read(self._path(block), "tally")
        if saved.get("study") != self._stamp["study"]:
            raise UsageError(f"{self._path(block)} belongs to another design. Delete it and run again.")
        tally: Record = saved["tally"]
        return tally

    def discard(self) -> None:
        """Remove our own files only, the design last."""
        for pattern in ("cell-*.json", ".cell-*.part", f".{_DESIGN}.*.part", _DESIGN):
            for path in self.folder.glob(pattern):
                path.unlink()
        if not any(self.folder.iterdir()):
            self.folder.rmdir()

    def _path(self, block: str) -> Path:
        return self.folder / f"cell-{block}.json"

    def _read(self, path: Path, part: str) -> Record:
        problem = "is damaged"
        with suppress(OSError, ValueError, KeyError, TypeError):
            saved: Record = json.loads(path.read_bytes())
            if saved["format"] != FORMAT:
                problem = f"has format {saved['format']}, and this outlierbench reads format {FORMAT}"
            elif isinstance(saved[part], dict):
                return saved
        raise UsageError(f"The checkpoint {path} {problem}. Delete it and run again.")


@contextmanager
def checkpoints(out: Path, design: Design) -> Iterator[Checkpoints]:
    """Holds `out` against a second study. The checkpoints go once the block has ended without an error."""
    try:
        out.mkdir(parents=True, exist_ok=True)
        lock = os.open(out, os.O_RDONLY)
    except OSError as error:
        raise UsageError(f"Cannot write in {out}: {error.strerror}. Name another place.") from None
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UsageError(f"Another study is running in {out}. Name another place with --out.") from None
        store = Checkpoints(out / FOLDER, design)
        store.adopt()
        yield store
        store.discard()
    finally:
        os.close(lock)
