import os
import signal
import subprocess
import sys

import pytest
from hypothesis import settings

from harness.commands.refs import R_PACKAGES
from rbridge import RSession
from rbridge.packages import package_versions

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=25)
settings.load_profile("seeded")

# Started in the background, pytest inherits an ignored Ctrl-C, and would pass that on to the runs it interrupts.
signal.signal(signal.SIGINT, signal.default_int_handler)


def lacking(what):
    """In CI a missing reference is a failure. Elsewhere the test is skipped, and says why."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(what)


@pytest.fixture(scope="session")
def any_r():
    """A session that may have no R behind it."""
    with RSession() as session:
        yield session


@pytest.fixture(scope="session")
def missing_packages(any_r):
    return sorted(set(R_PACKAGES) - set(package_versions(any_r, R_PACKAGES)))


@pytest.fixture
def bare_r(any_r):
    if failure := any_r.start():
        lacking(failure.message)
    return any_r


@pytest.fixture
def r(bare_r, missing_packages):
    """A live R with every reference package."""
    if missing_packages:
        lacking(f"R packages are missing: {', '.join(missing_packages)}")
    return bare_r


@pytest.fixture
def outlierbench(tmp_path):
    """Runs the command as a user would, in a scratch folder."""

    def run(*arguments, **environment):
        return subprocess.run(
            [sys.executable, "-m", "harness", *map(str, arguments)],
            cwd=tmp_path,
            env=os.environ | environment,
            capture_output=True,
            text=True,
            check=False,
        )

    return run
