"""When, where and with what a run was made."""

import os
import platform
import re
import shlex
import sys
from contextlib import suppress
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path

import psutil

from harness._support.results import Record
from native.compiler.threads import available_cores

_LIBRARIES = ("outlierbench", "numpy", "scipy", "numba", "pandas", "rpy2", "scikit-learn")


def audit_trail(threads: int) -> Record:
    versions = {"Python": platform.python_version()}
    for library in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions[library] = metadata.version(library)
    return {
        "command": shlex.join(["outlierbench", *sys.argv[1:]]),
        "date": datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC"),
        "versions": versions,
        "processor": _processor(),
        "cores": available_cores(),
        "threads": threads,
        "memory_gb": round(psutil.virtual_memory().total / 1e9),
        "system": f"{platform.system()} {platform.machine()}",
        "blas_settings": {name: value for name, value in os.environ.items() if name.startswith("OPENBLAS_")},
    }


def _processor() -> str:
    with suppress(OSError, IndexError):
        return str(re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0])
    return platform.processor() or platform.machine()
