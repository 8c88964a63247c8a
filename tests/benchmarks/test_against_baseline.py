"""Whole jobs beside another checkout, which OUTLIERBENCH_BASELINE names. docs/speed.md gives the method."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

BASELINE = os.environ.get("OUTLIERBENCH_BASELINE")
CHECKOUT = Path(__file__).parents[2]
MANY_CLASSES = "--rows 450000 --classes 5000 --nonresponse 0.1"
ENOUGH_SECONDS = 30  # a side that has taken this long runs no further round

# The options of `outlierbench survey` that make the input, the job, and the goal.
JOBS = {
    "detect, 45,000 x 100 in 100 classes, BACON": (
        None,
        "detect --by industry --method bacon --out b.csv",
        30,
    ),
    "detect, 450,000 x 6 in 5,000 classes": (MANY_CLASSES, "detect --by industry --out b.csv", 5),
    "impute, 450,000 x 6 in 5,000 classes": (
        MANY_CLASSES,
        "impute --by industry --match sales --out b.csv",
        5,
    ),
    "detect, 450,000 x 6 in one class": ("--rows 450000 --nonresponse 0.1", "detect --out b.csv", 2),
    "detect with a report, 45,000 x 6": ("--rows 45000", "detect --out report", 1.5),
}

pytestmark = [
    pytest.mark.skipif(not BASELINE, reason="OUTLIERBENCH_BASELINE names no checkout to compare with"),
    pytest.mark.skipif(os.name == "nt", reason="os.times() leaves out child processes on Windows"),
]


def write_wide_survey(path):
    """Synthetic amounts that grow with a firm's size. The first is the total of the next four."""
    rng = np.random.default_rng(0)
    amounts = np.exp(7 + 0.8 * rng.normal(size=(45_000, 1)) + 0.6 * rng.normal(size=(45_000, 100))).astype(
        int
    )
    amounts[:, 0] = amounts[:, 1:5].sum(axis=1)
    table = pd.DataFrame(amounts).add_prefix("item")
    table.assign(industry=[f"I{row % 100}" for row in table.index]).to_csv(path, index=False)


def cpu_seconds(checkout, folder, arguments):
    folder.mkdir(exist_ok=True)
    before = os.times()
    done = subprocess.run(
        [sys.executable, "-m", "harness", *arguments],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(checkout)},
        capture_output=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system


@pytest.mark.parametrize("title", JOBS)
def test_whole_job(title, benchmark, outlierbench, tmp_path, capsys):
    survey, job, goal = JOBS[title]
    baseline, file = Path(BASELINE).resolve(), tmp_path / "a.csv"
    assert (baseline / "harness").is_dir(), f"{baseline} is no checkout of outlierbench"
    if survey:
        assert outlierbench("survey", *survey.split(), "--out", file).returncode == 0
    else:
        write_wide_survey(file)
    then, now = [], []

    def take_turns():
        for seconds, checkout, folder in ((then, baseline, "then"), (now, CHECKOUT, "now")):
            if sum(seconds) < ENOUGH_SECONDS:
                seconds.append(cpu_seconds(checkout, tmp_path / folder, [*job.split(), str(file)]))

    benchmark.pedantic(take_turns, rounds=5)
    then_seconds, now_seconds = np.median(then), np.median(now)
    ratio = then_seconds / now_seconds
    benchmark.extra_info.update(then=then_seconds, now=now_seconds, ratio=ratio, target=goal)
    with capsys.disabled():
        print(
            f"\n{title}: {then_seconds:.2f} CPU-s then, {now_seconds:.2f} now, {ratio:.2f}x, "
            f"goal {goal}x: {'met' if ratio >= goal else 'MISSED'}"
        )
