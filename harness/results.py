"""results.json: the plain records of a run, from which its report is drawn."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from harness.errors import UsageError

type Record = dict[str, Any]

FORMAT = 1
RESULTS_FILE = "results.json"
REPORT_FILE = "report.html"


def as_saved(kind: str, results: Record) -> Record:
    """The results as `load_results` will return them: plain JSON, with null for NaN and infinity."""
    saved: Record = _plain({"format": FORMAT, "kind": kind, **results})
    return saved


def results_bytes(saved: Record) -> bytes:
    return json.dumps(saved, ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode() + b"\n"


def load_results(folder: Path) -> Record:
    path = folder / RESULTS_FILE
    try:
        saved: Record = json.loads(path.read_bytes())
        version = saved["format"]
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. Name a folder that a run wrote.") from None
    except (ValueError, KeyError, TypeError):
        raise UsageError(f"{path} is not a results file of outlierbench, or is damaged.") from None
    if version != FORMAT:
        raise UsageError(f"{path} has format {version}. Upgrade outlierbench to read it.")
    return saved


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return str(value) if isinstance(value, str | Path) else value
