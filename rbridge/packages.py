"""Which R packages are installed, and installing the rest."""

import os
import subprocess
from collections.abc import Sequence

from rbridge.locate import R_SOURCES, r_environment, r_home
from rbridge.session import RSession

_UNREACHABLE = 3


def package_versions(session: RSession, names: Sequence[str]) -> dict[str, str]:
    """The version of each named package that loads."""
    found = session.run("packages:versions", {"names": tuple(names)}).answer
    return {name: ".".join(f"{part:.0f}" for part in parts) for name, parts in found.items() if len(parts)}


def install_packages(names: Sequence[str]) -> bool:
    """Run R's own installer, which prints as it goes. Returns whether the repository could be reached."""
    installer = subprocess.run(
        [r_home() / "bin" / "Rscript", R_SOURCES / "install.R", *names],
        env={**os.environ, **r_environment()},
        stdin=subprocess.DEVNULL,
        check=False,
    )
    return installer.returncode != _UNREACHABLE
