"""Runs checks.py in a Windows Python under Wine. With `wine` installed, type:

CONDA_OVERRIDE_WIN=10 micromamba create --yes --platform win-64 --prefix ~/windows -c conda-forge \\
    python=3.13 numpy psutil click joblib filelock pytest
rm ~/windows/DLLs/_wmi.pyd    # Wine 8 crashes in it, and Python does without
WINDOWS_PYTHON=~/windows/python.exe pytest tests/windows
"""

import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
# Wine 8 has no CopyFile2, and Python does without.
MAKE_VENV = (
    "import _winapi, sys, venv; del _winapi.CopyFile2; venv.create(sys.argv[1], system_site_packages=True)"
)


@pytest.fixture(scope="module")
def windows_python():
    if "WINDOWS_PYTHON" not in os.environ:
        pytest.fail("Set WINDOWS_PYTHON to the python.exe of a Windows environment: see the docstring.")
    return Path(os.environ["WINDOWS_PYTHON"]).absolute()


@pytest.fixture(scope="module")
def wine(windows_python, tmp_path_factory):
    home = windows_python.parent
    defaults = {"WINEPREFIX": str(tmp_path_factory.mktemp("wine")), "WINEDEBUG": "-all"}
    # Wine's drive Z: is the root folder.
    environment = {
        **defaults,
        **os.environ,
        "WINEDLLOVERRIDES": "mscoree,mshtml,winedbg.exe=;ucrtbase=n,b",
        "WINEPATH": f"Z:{home};Z:{home / 'Library' / 'bin'}",
        "PYTHONPATH": f"Z:{ROOT}",
    }

    def run(*command):
        done = subprocess.run(
            ["wine", *command], cwd=ROOT, env=environment, input=b"", capture_output=True, timeout=600
        )
        print((done.stdout + done.stderr).decode(errors="replace"))
        assert done.returncode == 0

    run("winecfg", "-v", "win10")
    return run


@pytest.mark.parametrize("installation", ["conda", "venv"])
def test_the_checks_pass(wine, windows_python, installation, tmp_path):
    python = windows_python
    if installation == "venv":  # its python.exe is a launcher, so each Python is two processes
        wine(python, "-c", MAKE_VENV, f"Z:{tmp_path}")
        python = tmp_path / "Scripts" / "python.exe"
    wine(python, "-m", "pytest", "--noconftest", "-q", "-rs", "--tb=short", "tests/windows/checks.py")
