"""R's answers on disk, keyed by the reference, the data and the settings that produced them."""

import io
import json
import zipfile
from collections.abc import Mapping
from dataclasses import asdict, replace
from hashlib import sha256
from pathlib import Path

import numpy as np

from harness._support.files import write_files
from harness.data.dataset import Dataset
from harness.errors import UsageError
from rbridge import Outcome, Status

FORMAT = 1
SHIPPED = Path(__file__).parents[1] / "recorded"
_DESCRIPTION = "description.json"


def recording_path(folder: Path, reference: str, data: Dataset, settings: Mapping[str, object]) -> Path:
    key = sha256(json.dumps([reference, data.digest(), dict(settings)], sort_keys=True).encode()).hexdigest()
    return folder / "".join(c if c.isalnum() else "-" for c in reference) / f"{key[:32]}.npz"


def save_recording(path: Path, outcome: Outcome) -> None:
    """Keep an answer or an error of the method. A limit or a crash says nothing lasting, and is not kept."""
    if outcome.status not in (Status.ANSWERED, Status.ERROR):
        return
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as members:
        description = {"format": FORMAT, "outcome": asdict(replace(outcome, answer={}))}
        members.writestr(_DESCRIPTION, json.dumps(description))
        for name, values in outcome.answer.items():
            with members.open(f"{name}.npy", "w") as member:
                np.save(member, values, allow_pickle=False)
    write_files({path: archive.getvalue()})


def load_recording(path: Path) -> Outcome | None:
    if not path.exists():
        return None
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
            description = json.loads(archive[_DESCRIPTION])
            answer = {name: archive[name] for name in archive.files if name != _DESCRIPTION}
        version, fields = description["format"], description["outcome"]
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile):
        raise UsageError(f"The recording {path} is damaged. Delete it and record again.") from None
    if version != FORMAT:
        raise UsageError(f"The recording {path} has format {version}. Upgrade outlierbench to read it.")
    restored = {"warnings": tuple(fields["warnings"]), "seconds": tuple(fields["seconds"])}
    return Outcome(**fields | restored | {"status": Status(fields["status"]), "answer": answer})
