import json

import numpy as np
import pandas as pd
import pytest

from harness.detectors import DETECTORS
from harness.studies.tuning.model import tune_models
from harness.studies.tuning.optimum import GROUPS, Goal, Scored, cross_validate, optimise
from harness.studies.tuning.results import Model
from harness.studies.tuning.source import reproduce_source


def test_the_twelve_published_rows_are_reproduced():
    tunings = reproduce_source(seed=1)
    assert len(tunings) == 12
    for tuning in tunings:
        ours = [tuning.threshold, tuning.best.value, tuning.best.power, tuning.best.false_alarm_rate]
        gaps = np.abs(np.subtract(ours, list(tuning.published.values())))
        assert np.less_equal(gaps, [0.2, 0.03, 0.04, 0.04]).all(), tuning.title
        assert tuning.missed == []


def test_monte_carlo_errors_match_the_spread_between_runs():
    def run(seed):
        return tune_models([(Model(replicates=100), DETECTORS["tukey"])], [Goal()], seed)[0]

    runs = [run(seed) for seed in range(25)]
    for name, found in (
        ("value", [r.best.value for r in runs]),
        ("threshold", [r.threshold for r in runs]),
    ):
        assert 0.6 < np.mean([r.errors[name] for r in runs]) / np.std(found) < 1.6


def test_cross_validation_does_not_flatter_useless_scores():
    rng = np.random.default_rng(1)
    gains = []
    for _ in range(15):
        scored = Scored(rng.random(60), np.arange(60) < 8, np.arange(60) % GROUPS)
        gains.append(optimise(scored, Goal(), rng).best.h - cross_validate(scored, Goal(), rng).h)
    assert np.mean(gains) > 0.03


@pytest.fixture
def audited(tmp_path):
    rng = np.random.default_rng(2)
    frame = pd.DataFrame(rng.normal(size=(200, 2)), columns=["a", "b"])
    frame.loc[:19] += 6
    frame["error"] = ["Yes"] * 20 + ["no"] * 179 + [""]
    frame["code"] = [2] * 20 + [1] * 180
    frame["clean"] = 0
    frame.loc[50, "a"] = np.nan
    frame.to_csv(tmp_path / "audited.csv", index=False)


@pytest.mark.parametrize(
    "how",
    [("--columns", "a,b", "--detector", "mcd"), ("--columns", "a"), ("--scores", "a", "--bound", "0.01")],
)
def test_a_table_is_tuned_and_its_unused_rows_are_counted(outlierbench, audited, tmp_path, how):
    done = outlierbench("tune", "audited.csv", "--truth", "ERROR", *how, "--out", "o")
    assert done.returncode == 0, done.stderr
    (tuning,) = json.loads((tmp_path / "o" / "results.json").read_text())["tunings"]
    unscored = int("mcd" not in how)  # detect scores a row on the cells that it has
    assert (tuning["rows"], tuning["without_truth"], tuning["unscored"]) == (199 - unscored, 1, unscored)
    assert tuning["cross_validated"]["h"] > 0.9


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("audited.csv --truth code", "row 2: column 'code' holds '2'"),
        ("audited.csv --truth clean", "no row as an outlier"),
        ("audited.csv --truth error --columns a,b --detector tukey", "one variable"),
        ("--n 1000000 --replicates 1000", "limit"),
        ("--detector nnve --p 2 --n 5", "at least 14 rows"),
    ],
)
def test_bad_input_is_named(outlierbench, audited, arguments, cause):
    done = outlierbench("tune", *arguments.split())
    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr


def test_a_detectors_errors_do_not_depend_on_the_others():
    settings = [(Model(replicates=100), DETECTORS[name]) for name in ("grubbs", "tukey")]
    assert tune_models(settings, [Goal()], 1)[1].errors == tune_models(settings[1:], [Goal()], 1)[0].errors
