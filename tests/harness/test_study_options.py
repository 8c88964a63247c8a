"""Every option of `simulate` and `tune` reaches every method, and any registered detector can take part."""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import native
from harness._support.results import load_results
from harness.cli import app
from harness.detectors import DETECTORS, MULTIVARIATE, Detector
from harness.errors import UsageError
from harness.options.studies import DesignOptions, TuneOptions
from harness.reports import redraw
from harness.reports.figures import series_style
from harness.studies.simulation.draws import run_draw
from harness.studies.simulation.reading import read_design
from harness.studies.tuning.run import run_tuning

CELL = "--n 60 --p 3 --alpha 0.2 --r 0.4 --delta 6 --lambda 1 --eta 0 --df 10 --replicates 2 --workers 1"


def largest_deviation(x):
    squares = ((x - np.median(x, axis=0)) ** 2).max(axis=1)
    return native.Scores(
        squared_distances=squares, cutoff=9.0, outliers=squares > 9, scored=np.isfinite(squares), settings={}
    )


@pytest.fixture
def register(monkeypatch):
    """Adds a detector that has no scatter, level or R reference."""

    def add(name, function=largest_deviation):
        monkeypatch.setattr(native, name, function, raising=False)
        for registry in (DETECTORS, MULTIVARIATE):
            monkeypatch.setitem(
                registry, name, Detector(name=name, title=name.title(), function=name, pairs=())
            )

    return add


@pytest.fixture
def command(tmp_path):
    def run(line):
        CliRunner().invoke(app, [*line.split(), "--out", str(tmp_path)], catch_exceptions=False)
        return load_results(tmp_path)

    return run


def test_the_papers_study_keeps_its_methods_and_levels(register, monkeypatch):
    register("toy")
    monkeypatch.setitem(MULTIVARIATE, "msd", replace(MULTIVARIATE["msd"], level=0.9))
    assert read_design(None, DesignOptions()).levels == {
        "msd": 0.999,
        "bacon": 0.99,
        "mcd": 0.975,
        "nnve": 0.999,
    }


def test_detectors_with_only_scores_join_a_study(register, command, tmp_path, monkeypatch):
    toys = [f"toy{number}" for number in range(5)]
    for name in toys:
        register(name)
    saved = command(
        f"simulate {CELL} --alpha 0 --df inf --methods {','.join(toys)},Fast-MCD,msd --level 0.95"
    )
    assert saved["design"]["levels"] == {"msd": 0.95, "mcd": 0.95} | dict.fromkeys(toys)
    assert saved["cells"][-1]["methods"]["toy4"]["roc_area"][0] > 0.99
    page = (tmp_path / "report.html").read_text("utf-8")
    assert (page.count("<img"), "Toy4" in page) == (3, True)
    monkeypatch.undo()
    assert redraw(tmp_path).read_text("utf-8") == page


def test_a_study_of_none_of_the_papers_methods_tests_none_of_its_claims(register, command):
    register("toy")
    conclusions = command(f"simulate {CELL} --df inf --eta 5 --method toy")["analysis"]["conclusions"]
    assert {conclusion["support"] for conclusion in conclusions} == {"not tested"}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--method toy,mcd --level toy=0.9", "has no level"),
        ("--method toy --level 0.9", "has no level"),
        ("--method toy --check-r 1", "no R reference"),
        ("--method tukey", "no method 'tukey'"),
    ],
)
def test_an_option_that_cannot_reach_its_method_is_refused(register, command, options, words):
    register("toy")
    with pytest.raises(UsageError, match=words):
        command(f"simulate {CELL} {options}")


def test_a_detector_with_only_scores_is_tuned_and_its_unscored_rows_are_counted(register, command):
    def skips_a_row(x):
        fit = largest_deviation(x)
        return replace(fit, squared_distances=np.append(np.nan, fit.squared_distances[1:]))

    register("toy", skips_a_row)
    (tuning,) = command("tune --detector toy --p 2 --mu 8 --sigma 1 --n 50 --replicates 20")["tunings"]
    assert (tuning["title"], tuning["rows"], tuning["unscored"]) == ("Toy", 980, 20)
    assert tuning["best"]["h"] > 0.99


def test_every_method_has_a_line_of_its_own():
    assert len({tuple(series_style(number).values()) for number in range(60)}) == 60


def test_the_options_of_simulate_reach_the_design(command):
    options = "--n 50 --p 2 --alpha 0.1 --r 0.3 --delta 7 --lambda 4 --eta 5 --df 6 --replicates 3 --seed 9"
    saved = command(f"simulate {options} --false-alarm-rate 0.2 --methods nnve --level nnve=0.9 --workers 1")
    grid = {"n": 50, "p": 2, "alpha": 0.1, "r": 0.3, "delta": 7, "lambda": 4, "eta": 5, "df": 6}
    rest = {"levels": {"nnve": 0.9}, "replicates": 3, "false_alarm_rate": 0.2, "seed": 9}
    assert saved["design"] == {name: [value] for name, value in grid.items()} | rest


@pytest.mark.parametrize("name", MULTIVARIATE)
def test_the_design_reaches_each_method(name):
    detector = MULTIVARIATE[name]
    choices = DesignOptions(n=80, p=3, alpha=0.1, r=0.3, delta=2, lambda_=4, eta=5, df=6, method=name)
    design = read_design(None, replace(choices, level=0.9 if detector.level else None))
    cell = design.cells()[0]
    data_seed, seed = design.seeds(cell, 1)
    x = native.contaminated_mixture(
        80, 3, contamination=0.1, correlation=0.3, distance=2, variance=4, slant=5, df=6, seed=data_seed
    ).x
    settings = {"seed": seed} if detector.takes_seed else {}
    if detector.level:
        settings[detector.level_as] = 0.9 if detector.level_as == "level" else 0.1
    expected, found = detector.fit(x, **settings), run_draw(design, cell, 1)[1][name].fit
    assert found.cutoff == expected.cutoff
    assert found.settings.get("seed") == expected.settings.get("seed")
    np.testing.assert_array_equal(found.squared_distances, expected.squared_distances)


@pytest.mark.parametrize("name", DETECTORS)
def test_the_model_and_the_goal_reach_each_detector(name):
    p = 3 if name in MULTIVARIATE else 1
    rng = np.random.default_rng(5)
    truth, scores = rng.random((4, 60)) < 0.2, []
    for outlying in truth:
        x = rng.standard_normal((60, p))
        x[outlying] = 2 * x[outlying] + 1.5 * np.eye(p)[0]
        scores.append(np.sqrt(DETECTORS[name].fit(x).squared_distances))
    model = {"epsilon": 0.2, "mu": 1.5, "sigma": 2, "n": 60, "p": p, "replicates": 4}
    for goal, by, keywords in (
        ({}, "H", {}),
        ({"criterion": "f", "positive": "regular"}, "F", {"positive": "regular"}),
        ({"bound": 0.3}, "false_alarm", {"false_alarm_bound": 0.3}),
    ):
        (tuning,) = run_tuning(TuneOptions(**model, method=name, seed=5, **goal)).tunings
        expected = native.best_threshold(np.ravel(scores), truth.ravel(), by, **keywords)
        assert (tuning.threshold, tuning.best.value) == (expected.threshold, expected.value)


def test_the_command_tune_gives_the_releases_results(command):
    released = load_results(Path(__file__).parent / "released" / "tuning-model")["tunings"]
    # The release's standard errors depended on the detectors named before. These are its own for Grubbs' alone.
    released[1]["errors"] = {
        "threshold": 0.28215188222747534,
        "value": 0.058921165489369626,
        "h": 0.058921165489369626,
        "f": 0.1277788713964257,
        "power": 0.10155912266792354,
        "false_alarm_rate": 0.022813252704603146,
    }
    found = command("tune --detector fqn,grubbs --n 10 --replicates 10 --mu 3")["tunings"]
    for ours, theirs in zip(found, released, strict=True):
        for part in ("threshold", "best", "errors", "usual", "model", "goal"):
            assert ours[part] == pytest.approx(theirs[part], rel=1e-9)


def test_the_options_of_tune_reach_the_request(command):
    model = {"epsilon": 0.2, "mu": 1.5, "sigma": 2, "n": 30, "p": 2, "replicates": 4}
    options = " ".join(f"--{name} {value}" for name, value in model.items())
    saved = command(f"tune {options} --detector bacon --bound 0.3 --positive regular --seed 5")
    (tuning,) = saved["tunings"]
    assert (tuning["title"], tuning["model"], saved["audit"]["seed"]) == ("BACON", model, 5)
    assert tuning["goal"] == {"by": "false_alarm", "positive": "regular", "false_alarm_bound": 0.3}


def test_the_options_of_a_table_reach_tune(command, tmp_path):
    rows = [f"{row},5|{row % 7}|{'é' if row > 25 else 'ok'}" for row in range(30)]
    (tmp_path / "t.csv").write_text("\n".join(["a|b|state", "-99|1|ok", *rows]), "cp1252")
    reading = "--separator | --decimal , --encoding cp1252 --missing -99"
    saved = command(f"tune {tmp_path / 't.csv'} {reading} --truth state --outlier-value é --scores a")
    (tuning,) = saved["tunings"]
    assert (tuning["rows"], tuning["outliers"], tuning["unscored"], tuning["best"]["h"]) == (30, 4, 1, 1)


def test_a_call_from_python_is_silent_and_claims_no_command(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["notebook.py", "--secret"])
    tuned = run_tuning(TuneOptions(replicates=5, method="mad"))
    assert tuned.audit["command"] == "none: called from Python"
    assert capsys.readouterr() == ("", "")


def test_the_command_line_is_recorded_and_prints_in_any_code_page(outlierbench, tmp_path):
    (tmp_path / "t.csv").write_text("tržby,bad\n1,0\n2,0\n9,1\n", "utf-8")
    done = outlierbench(
        "tune", "t.csv", "--truth", "bad", "--scores", "tržby", "--out", "o", PYTHONIOENCODING="ascii"
    )
    assert "Scores in tržby" in done.stdout, done.stderr
    assert load_results(tmp_path / "o")["audit"]["command"].startswith("outlierbench tune t.csv --truth bad")
