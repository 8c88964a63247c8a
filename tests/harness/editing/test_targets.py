"""The commands that measure detect and fit its cutoffs."""

import json
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from harness.cli import app
from harness.detectors import MULTIVARIATE, Calibration
from harness.editing import calibrating
from harness.editing.calibration import law_quantile, predictive_cutoffs
from harness.editing.targets import detection


def test_a_known_law_is_recovered():
    truth, random = Calibration((0.2, -0.5, 8.0, 0.3, 1.0), (0.7, 0.0)), np.random.default_rng(0)
    points = []
    for n, p in ((n, p) for n in (30, 60, 200, 2000) for p in (1, 3, 9)):
        scale, degrees = truth.law(n, p)
        points.append(calibrating.Point(n, p, np.sort(scale * p * random.f(p, degrees, 60_000))[::-1]))
    fitted = calibrating.fit_law(points, Calibration()).calibration
    for n, p in ((45, 2), (500, 6)):
        assert law_quantile(fitted, 0.999, n, p, p) == pytest.approx(
            law_quantile(truth, 0.999, n, p, p), rel=0.07
        )


def test_the_predictive_cutoff_is_hotellings():
    expected = stats.f.ppf(0.99, 3, 17) * 3 * 19 / 17 * (1 + 1 / 20)
    assert predictive_cutoffs(0.99, 20, 5)[3] == pytest.approx(expected)


def test_calibrate_prints_a_declaration(monkeypatch, capsys):
    monkeypatch.setattr(calibrating, "COLUMNS", (2, 4))
    app(["calibrate", "--method", "bacon", "--rows", "3000"], standalone_mode=False)
    printed = eval(capsys.readouterr().out.splitlines()[-1].removeprefix("calibration="))
    declared = MULTIVARIATE["bacon"].calibration
    assert law_quantile(printed, 0.999, 200, 3, 3) == pytest.approx(
        law_quantile(declared, 0.999, 200, 3, 3), rel=0.25
    )


def test_a_method_that_misses_its_target_is_shown_to(monkeypatch, tmp_path, r):
    lax = replace(MULTIVARIATE["bacon"], title="Lax", calibration=Calibration((-0.9, 0, 0, 0, 1)))
    monkeypatch.setattr(detection, "MULTIVARIATE", {"lax": lax})
    monkeypatch.setattr(detection, "SHAPES", ((400, 2),))
    app(["targets", "--effort", "0.03", "--out", str(tmp_path)], standalone_mode=False)
    found = json.loads((tmp_path / "results.json").read_text())["detection"]
    assert "false alarms in\n0 of 2 trials" in (tmp_path / "report.html").read_text()
    assert len(found["tables"]) == 8 and all(
        table["methods"][0]["found"][0]["count"] for table in found["tables"]
    )
