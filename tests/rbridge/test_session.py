import os
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial

import numpy as np
import psutil
import pytest

from rbridge import Limits, Outcome, RSession, Status, Worker


@pytest.fixture
def script(tmp_path):
    """Runs R code as the body of `msd`, the one reference that is read from a file."""

    def inputs(body, x=None):
        path = tmp_path / f'it\'s a "file" {len(list(tmp_path.iterdir()))}.r'
        path.write_text(f"msd <- function(x) {{ {body}; list(u2 = colMeans(x), V2 = cov(x), u1 = x) }}")
        return {"source": str(path), "x": np.random.default_rng(1).normal(size=(9, 2)) if x is None else x}

    return inputs


def test_values_cross_bit_for_bit_whatever_their_type_or_layout(bare_r, script):
    x = np.random.default_rng(2).integers(0, 30_123_456_789, (20, 6))[::2, ::2]
    outcome = bare_r.run("msd:original", script("stopifnot(is.double(x))", x))
    np.testing.assert_array_equal(outcome.answer["initial_location"], x)


def test_integer_and_logical_na_come_back_as_nan(bare_r, script):
    body = "return(list(u2 = colMeans(x), V2 = cov(x), u1 = c(1L, NA), bwt = c(NA, TRUE)))"
    answer = bare_r.run("msd:original", script(body)).answer
    np.testing.assert_array_equal(answer["initial_location"] * 2, [2, np.nan])
    np.testing.assert_array_equal(answer["initial_weights"], [np.nan, 1])


def test_warnings_messages_and_printing_stay_with_their_call(bare_r, script):
    noisy = bare_r.run("msd:original", script("warning('careful'); message('note'); cat('hello')"))
    quiet = bare_r.run("msd:original", script("NULL"))
    assert (noisy.warnings, noisy.printed) == (("careful", "note"), "hello")
    assert (quiet.warnings, quiet.printed) == ((), "")


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ("stop('no')", Status.ERROR),
        ("quit('no', status = 0)", Status.CRASHED),
        ("tools::pskill(Sys.getpid(), tools::SIGKILL)", Status.CRASHED),
        ("Sys.sleep(600)", Status.TIMED_OUT),
        ("numeric(1e9)", Status.OUT_OF_MEMORY),
        ("return(list(u2 = colMeans(x), V2 = cov(x), u1 = 'text'))", Status.UNREADABLE),
    ],
)
def test_a_failure_is_an_outcome_and_the_session_goes_on(bare_r, script, tmp_path, monkeypatch, body, status):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    with RSession(Limits(seconds=3 if status is Status.TIMED_OUT else 60, gigabytes=4)) as session:
        assert session.run("msd:original", script(body)).status is status
        assert session.run("packages:versions", {"names": ("base",)}).answered
    assert not list(scratch.iterdir())


def test_rows_that_r_drops_are_put_back(r):
    x = np.random.default_rng(3).normal(size=(60, 2))
    x[4, 1], x[50] = np.nan, 40
    answer = r.run("mcd:rrcov", {"x": x, "seed": 1}).answer
    assert np.flatnonzero(np.isnan(answer["squared_distances"])).tolist() == [4]
    assert np.nanargmax(answer["squared_distances"]) == 50
    assert answer["best"][4] == answer["best"][50] == 0


def test_the_exact_call_is_kept(r):
    x = np.random.default_rng(3).normal(size=(60, 2))
    outcome = r.run("mcd:robustbase", {"x": x, "seed": 7, "alpha": 0.75})
    assert outcome.call == "library(robustbase); set.seed(7); covMcd(x, alpha = 0.75)"
    assert set(outcome.versions) == {"R", "robustbase"}


def test_a_wrong_r_home_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("OUTLIERBENCH_R_HOME", str(tmp_path))
    outcome = RSession().run("packages:versions", {"names": ("base",)})
    assert outcome.status is Status.UNAVAILABLE
    assert f"{tmp_path}, which holds no R" in outcome.message


def assert_ends(process_id):
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(process_id)
        for _ in range(400):
            if process.status() == psutil.STATUS_ZOMBIE:
                return
            time.sleep(0.05)
        process.kill()
        pytest.fail("the process lives on")


def test_r_dies_with_a_killed_parent_and_leaves_no_folder(bare_r, script, tmp_path):
    scratch, started = tmp_path / "scratch", tmp_path / "started"
    scratch.mkdir()
    source = script(f"file.create('{started}'); repeat {{}}")["source"]
    code = "import sys, rbridge; rbridge.RSession().run('msd:original', {'source': sys.argv[1], 'x': 1.0})"
    parent = subprocess.Popen([sys.executable, "-c", code, source], env=os.environ | {"TMPDIR": str(scratch)})
    while not started.exists() and parent.poll() is None:
        time.sleep(0.05)
    guard, child = psutil.Process(parent.pid).children()
    parent.kill()
    parent.wait()
    assert_ends(child.pid)
    assert_ends(guard.pid)
    assert not list(scratch.iterdir())


def test_memory_that_a_descendant_takes_counts_and_it_is_ended(tmp_path):
    greedy = "import os, sys, time; open(sys.argv[1], 'w').write(str(os.getpid()))\n"
    greedy += "x = b'1' * 400_000_000; time.sleep(60)"
    with Worker(Limits(seconds=40, gigabytes=0.3)) as worker:
        outcome = worker.call(subprocess.call, [sys.executable, "-c", greedy, tmp_path / "id"])
    assert (outcome.status, outcome.message) == (Status.OUT_OF_MEMORY, "it needs more than 0.3 GB")
    assert_ends(int((tmp_path / "id").read_text()))


def test_a_kept_argument_is_sent_once_to_each_child():
    class Counted:
        sent = 0

        def __reduce__(self):
            self.sent += 1
            return dict, ({"status": Status.ANSWERED, "message": str(self.sent)},)

    answer = partial(eval, "Outcome(status=status, message=message)")

    def message(worker, argument):
        return worker.call(answer, {"Outcome": Outcome}, argument).message

    with Worker(Limits()) as worker:
        worker.keep(kept := Counted())
        assert [message(worker, kept) for _ in range(2)] == ["1", "1"]
        worker.close()
        assert message(worker, kept) == "2"
