"""On a table, `tune` judges what `detect` does."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import harness
import native
from harness._support.results import load_results
from harness.cli import app
from harness.editing.survey import survey_of
from harness.errors import UsageError
from harness.studies.tuning.planting import Planting, plant


@pytest.fixture
def firms(tmp_path):
    """Synthetic amounts in two classes of unequal size, with slips of a factor of six."""
    rng = np.random.default_rng(3)
    large = np.arange(240) % 2
    amounts = np.exp(
        4 + large[:, None] * [3, 1, 2] + rng.normal(size=(240, 1)) + 0.3 * rng.normal(size=(240, 3))
    )
    amounts[:14, 1] *= 6
    frame = pd.DataFrame(amounts, columns=list("abc")).assign(F=large, kind=large, bad=np.arange(240) < 14)
    frame.assign(bad=frame["bad"].astype(int)).to_csv(tmp_path / "t.csv", index=False)
    return frame


@pytest.fixture
def tune(firms, tmp_path):
    def run(*options):
        arguments = [
            "tune",
            str(tmp_path / "t.csv"),
            "--columns",
            "a,b,c",
            *options,
            "--out",
            str(tmp_path / "o"),
        ]
        assert CliRunner().invoke(app, arguments, catch_exceptions=False).exit_code == 0
        return load_results(tmp_path / "o")

    return run


def rates(firms, **options):
    flags = harness.detect(firms, columns="a,b,c", **options).table["outlier"].to_numpy(bool)
    counts = native.confusion(flags, firms["bad"].to_numpy())
    return pytest.approx((counts.detection_power, counts.false_alarm_rate))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"method": "bacon", "by": "kind"},
        {"method": "mcd", "transform": "sqrt", "level": 0.99, "seed": 4},
        {"as_r": "modi::BEM(alpha = 0.05)", "transform": "log10", "by": "kind"},
    ],
    ids=str,
)
def test_the_figures_are_those_of_detect(tune, firms, options):
    words = [word for name, value in options.items() for word in (f"--{name.replace('_', '-')}", str(value))]
    [tuning] = tune("--truth", "bad", *words)["tunings"]
    assert (tuning["usual"]["power"], tuning["usual"]["false_alarm_rate"]) == rates(firms, **options)
    assert tuning["best"]["h"] >= tuning["usual"]["h"] > 0
    if "as_r" not in options:
        best = tuning["at_level"]
        assert (best["power"], best["false_alarm_rate"]) == rates(firms, **options | {"level": best["level"]})
        assert best["h"] >= tuning["usual"]["h"]


def test_the_level_keeps_to_the_bound(tune):
    [tuning] = tune("--truth", "bad", "--bound", "0.02")["tunings"]
    assert tuning["at_level"]["false_alarm_rate"] <= 0.02


def test_by_takes_a_criterion_or_classes(tune, tmp_path):
    [by_kind] = tune("--truth", "bad", "--by", "kind", "--by", "F")["tunings"]
    assert by_kind["goal"]["by"] == "F"
    (tmp_path / "r.toml").write_text('by = "F"\n[tune]\ntruth = "bad"\ncriterion = "F"')
    saved = tune("--recipe", str(tmp_path / "r.toml"))
    assert (saved["tunings"], "criterion" in saved["audit"]["recipe"]["content"]) == ([by_kind], True)


def test_without_a_truth_column_errors_are_planted(tune, tmp_path):
    before = (tmp_path / "t.csv").read_bytes()
    small, gross = (
        tune("--plant", "0.1", "--factor", factor, "--method", "bacon") for factor in ("2", "1000")
    )
    assert gross["planting"] == {"share": 0.1, "factor": 1000, "copies": 20}
    assert (gross["tunings"][0]["rows"], gross["tunings"][0]["outliers"]) == (4800, 480)
    assert small["tunings"][0]["usual"]["power"] < 0.5 < 0.95 < gross["tunings"][0]["usual"]["power"]
    assert "errors were planted" in (tmp_path / "o" / "report.html").read_text("utf-8")
    assert (tmp_path / "t.csv").read_bytes() == before


def test_every_planted_error_changes_one_value():
    rng = np.random.default_rng(1)
    values = rng.choice([0, np.nan, 1, 2, 5], (400, 3))
    copy, truth = plant(survey_of(values), Planting(0.2, 10), rng)
    changed = np.nan_to_num(copy.values) != np.nan_to_num(values)
    np.testing.assert_array_equal(changed.sum(axis=1), truth)
    assert set((copy.values[changed] / values[changed]).round(9)) == {0.1, 10}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--truth", "bad", "--plant", "0.1"], "only where there is no --truth"),
        (["--plant", "0.9"], "--plant takes a number above 0"),
        (["--truth", "bad", "--columns", "bad"], "both the truth and an item"),
        (["--as-r", "BEM()", "--method", "msd"], "contradicts --as-r"),
        (["--as-r", "grubbs.test()"], "no distances"),
    ],
)
def test_options_that_cannot_act_are_refused(tune, options, cause):
    with pytest.raises(UsageError, match=cause):
        tune(*options)


def test_a_methods_result_does_not_depend_on_the_others(tune):
    [alone] = tune("--truth", "bad", "--method", "bacon")["tunings"]
    _, second = tune("--truth", "bad", "--method", "msd,bacon")["tunings"]
    assert second == alone
