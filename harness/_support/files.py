"""Writes files whole or not at all."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from harness.errors import UsageError


def write_files(contents: Mapping[Path, bytes]) -> None:
    """Replace each file with its new contents, none of them until all are safely on disk."""
    drafts = {path: path.with_name(f".{path.name}.{os.getpid()}.part") for path in contents}
    try:
        for path, draft in drafts.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            with draft.open("wb") as file:
                file.write(contents[path])
                file.flush()
                os.fsync(file.fileno())
        for path, draft in drafts.items():
            draft.replace(path)
    except OSError as error:
        raise UsageError(
            f"Cannot write {path}: {error.strerror}. Make room, or name another place."
        ) from None
    finally:
        for draft in filter(os.path.exists, drafts.values()):
            draft.unlink()


def require_writable(outputs: Iterable[Path], inputs: Iterable[Path | None] = ()) -> None:
    """Refuse, before any work is done, an output that cannot be written or that is one of the inputs."""
    existing_inputs = [path for path in inputs if path is not None and path.exists()]
    for output in outputs:
        if output.exists() and any(output.samefile(path) for path in existing_inputs):
            raise UsageError(
                f"{output} is an input, and would be overwritten. Name another place with --out."
            )
        if output.is_dir():
            raise UsageError(f"{output} is a folder, not a file. Name another place with --out.")
        folder = next(parent for parent in output.absolute().parents if parent.exists())
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise UsageError(f"Cannot write {output}: {folder} is not a writable folder. Name another place.")
