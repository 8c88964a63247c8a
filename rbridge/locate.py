"""Finds the R to run, and the environment it needs."""

import os
import shutil
import subprocess
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

R_SOURCES = Path(__file__).parent / "r"
OWN_R = Path(sys.prefix, "lib", "R")


class NoRError(Exception):
    """R cannot be found. The message says how to mend that."""


def r_home() -> Path:
    """The R named by OUTLIERBENCH_R_HOME, else this environment's own, else R_HOME's, else the PATH's."""
    # A conda environment's rpy2 is linked to its own R, and breaks under a foreign R_HOME.
    for variable in ("OUTLIERBENCH_R_HOME",) if OWN_R.is_dir() else ("OUTLIERBENCH_R_HOME", "R_HOME"):
        if named := os.environ.get(variable):
            if not Path(named, "library", "base").is_dir():
                raise NoRError(
                    f"{variable} is {named}, which holds no R. Unset it, or set it to what `R RHOME` prints."
                )
            return Path(named)
    if OWN_R.is_dir():
        return OWN_R
    if program := shutil.which("R"):
        return _home_of(program)
    if registered := _registered_home():
        return Path(registered)
    raise NoRError("R was not found. Install R and put it on the PATH, or set R_HOME.")


def rscript() -> Path:
    program = r_home() / "bin" / "Rscript"
    return Path(shutil.which(program) or program)  # with its extension, if it has one


def _registered_home() -> str | None:
    """R's installer for Windows leaves the PATH alone, and writes to the registry."""
    with suppress(ImportError):
        from rpy2.situation import r_home_from_registry

        home: str | None = r_home_from_registry()
        return home
    return None


@cache
def _home_of(program: str) -> Path:
    asked = subprocess.run(
        [program, "RHOME"], capture_output=True, encoding="utf-8", errors="replace", check=False
    )
    if asked.returncode or not asked.stdout.strip():
        raise NoRError(f"`{program} RHOME` failed: {asked.stderr.strip()} Reinstall R, or set R_HOME.")
    return Path(asked.stdout.strip().splitlines()[-1])


def r_environment() -> dict[str, str]:
    home = r_home()
    # English messages, because "cannot allocate" is how R says that memory ran out.
    environment = {"R_HOME": str(home), "LANGUAGE": "en"}
    if home == OWN_R:
        # Its compilers are in the environment's bin, and a user's library was built for another R.
        environment["PATH"] = os.pathsep.join([str(Path(sys.prefix, "bin")), os.environ.get("PATH", "")])
        environment |= dict.fromkeys(("R_LIBS", "R_LIBS_USER", "R_LIBS_SITE"), str(home / "library"))
    return environment


def has_own_library() -> bool:
    """Whether packages come from this environment's library alone, whatever a .Renviron says."""
    return r_home() == OWN_R


def libraries_environment() -> dict[str, str]:
    """For an R that reads no start-up file: the libraries that those files would have given it."""
    if has_own_library():
        return {}
    code = "cat('', paste(.libPaths(), collapse = .Platform$path.sep), sep = '\\n')"
    with suppress(OSError, subprocess.SubprocessError):  # R's default libraries then serve
        asked = subprocess.run(
            [rscript(), "-e", code], stdin=subprocess.DEVNULL, capture_output=True, check=True, timeout=60
        )
        return {"R_LIBS": os.fsdecode(asked.stdout.splitlines()[-1])}
    return {}
