"""A wheel, and an install from a git URL, work outside the checkout, with R and without it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PIP = (sys.executable, "-m", "pip", "--quiet", "--no-cache-dir")
OFFLINE = ("--no-index", "--no-deps", "--no-build-isolation")


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module", params=["wheel", "git"])
def installed(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    source, site = folder / "source", folder / "site"
    for package in ("native", "rbridge", "harness"):
        shutil.copytree(ROOT / package, source / package, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, source)
    if request.param == "wheel":
        run(*PIP, "wheel", *OFFLINE, "--wheel-dir", folder, source)
        (requirement,) = folder.glob("*.whl")
    else:
        identity = (
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@example.invalid",
            "-c",
            "commit.gpgsign=false",
        )
        for step in (("init",), ("add", "."), (*identity, "commit", "-m", "Snapshot")):
            run("git", *step, cwd=source)
        requirement = f"git+{source.as_uri()}"
    run(*PIP, "install", *OFFLINE, "--target", site, requirement)
    shutil.rmtree(source)
    shutil.copy(ROOT / "examples" / "synthetic_firms.csv", folder / "firms.csv")

    def call(*arguments, **environment):
        return run(
            sys.executable, *arguments, cwd=folder, env=os.environ | {"PYTHONPATH": str(site)} | environment
        )

    homes = call(
        "-c", "import harness, native, rbridge; print(harness.__file__, native.__file__, rbridge.__file__)"
    )
    assert homes.count(str(site)) == 3
    return lambda *arguments, **environment: call(site / "bin" / "outlierbench", *arguments, **environment)


def test_without_r(installed):
    no_r = {"OUTLIERBENCH_R_HOME": "nowhere"}
    for command in ("validate", "bench"):
        assert "ran on recordings" in installed(command, "--method", "bacon/modi", **no_r)
    assert "flags.csv" in installed("detect", "firms.csv", "--method", "bacon", "--out", "flags.csv", **no_r)


def test_with_r(installed, r):
    for command in ("validate", "bench"):
        assert "1 identical (1 live)" in installed(command, "firms.csv", "--method", "bacon")
