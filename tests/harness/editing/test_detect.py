"""detect, as a command on files and as a function on frames."""

import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import harness
import native
from harness._support.progress import shown_by
from harness.catalogue.data.accounts import (
    ITEMS,
    RULE,
    accounts,
    with_nonresponse,
)
from harness.commands.progress_bar import ProgressBar
from harness.detectors import MULTIVARIATE, Calibration, Detector
from harness.errors import UsageError
from harness.reports import redraw
from native.numerics.mahalanobis import chi2_quantile

METHODS = pytest.mark.parametrize("method", MULTIVARIATE)


def normal(n=200, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(100, 5, (n, 4)), columns=list("abcd"))


def businesses(n=390, nonresponse=0.0):
    frame = pd.DataFrame(with_nonresponse(accounts(n), nonresponse), columns=ITEMS)
    return frame.assign(id=[f"{row:04}" for row in range(n)], group=np.where(np.arange(n) % 2, "x", "y"))


def flagged(result):
    return set(np.flatnonzero(result.outlier.eq(True)))


@METHODS
def test_the_driving_item_is_named(run, method):
    frame = normal()
    frame.loc[:9, "b"] += 60 * (-1.0) ** np.arange(10)
    result = run("detect", frame, "--method", method)
    assert set(range(10)) <= flagged(result)
    assert result.note[0].startswith("driven by b (high)") and result.note[1].startswith("driven by b (low)")


def test_unscaled_gives_the_detectors_own_answer(run):
    frame = normal() * [1e3, 1, 1, 1]
    result = run("detect", frame, "--method", "msd", "--unscaled", "--seed", "7")
    assert_allclose(result.squared_distance, native.msd(frame, seed=7).squared_distances)


@METHODS
@pytest.mark.parametrize("transform", ["sqrt", "log10"])
def test_an_identity_is_named_and_its_breakers_are_flagged(run, capsys, method, transform):
    frame = businesses()
    frame.loc[[0, 2], "total_expenses"] += 7
    result = run("detect", frame, "--method", method, "--transform", transform)
    assert RULE in capsys.readouterr().out
    assert result.index[result.note.str.contains(f"breaks {RULE} by 7", regex=False)].tolist() == [0, 2]
    assert {0, 2} <= flagged(result) and result.squared_distance.notna().all()
    assert_array_equal(result.id, frame.id)


def test_skewed_amounts_get_a_power_by_default(run):
    assert (
        len(flagged(run("detect", businesses())))
        < 20
        < 100
        < len(flagged(run("detect", businesses(), "--transform", "none")))
    )


def test_gaps_and_values_outside_a_transform_are_explained(run, capsys):
    frame = normal().assign(w=2.0)
    frame.loc[0, "a"], frame.loc[1, "b"], frame.loc[2, "c"] = np.nan, 0.0, -5.0
    frame.loc[3, list("abcd")] = np.nan
    result = run("detect", frame, "--method", "msd,bacon", "--transform", "log10", "--weights", "w")
    assert "MSD takes no weights" in capsys.readouterr().out
    assert result.note[:4].tolist() == [
        "scored without missing a",
        "driven by b (low)",
        "negative c among amounts",
        "not scored: every item is missing",
    ]
    assert result.outlier_bacon[:3].tolist() == [False, True, True] and np.isnan(result.outlier_bacon[3])
    assert_array_equal(result.squared_distance, result.squared_distance_msd)


def test_bacon_gets_the_weights_and_alpha_over_n(run):
    frame = normal().assign(w=np.arange(200) % 7 + 0.5)
    result = run("detect", frame, "--method", "bacon", "--weights", "w", "--unscaled")
    expected = native.bacon(frame[list("abcd")], weights=frame.w, alpha=0.01 / 200)
    assert_allclose(result.squared_distance, expected.squared_distances)


def test_a_fit_that_flags_most_rows_gives_way_to_the_whole_file(monkeypatch):
    strict = replace(MULTIVARIATE["bacon"], calibration=Calibration((-3, 0, 0, 0, 1)))
    monkeypatch.setitem(MULTIVARIATE, "bacon", strict)
    result = harness.detect(businesses(), method="bacon")
    assert re.search(r"BACON has no fit: BACON called \d+ of 390", str(result))
    assert result.table.outlier.notna().all() and result.table.outlier.sum() < 20


def test_without_enough_values_nothing_is_written(run):
    with pytest.raises(UsageError, match="No row could be scored"):
        run("detect", normal(4))
    assert not Path("out.csv").exists()


def test_the_inputs_own_columns_survive_a_second_run(run):
    first = run("detect", normal())
    second = run("detect", first)
    assert_allclose(second.squared_distance, second.squared_distance_input)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["detect", "--out", "in.csv"], "is an input"),
        (["detect", "--out", "flags.ods"], "Cannot write a table"),
        (["detect", "--method", "lof"], "no method 'lof'"),
        (["detect", "--level", "0.01"], "above 0.5 and below 1"),
        (["detect", "--rule", "a + b"], "Cannot read the rule"),
        (["detect", "--rule", "a = b = c"], "Cannot read the rule"),
        (["detect", "--rule", "a = b +"], "Cannot read the rule"),
        (["detect", "--rule", "a = b + z"], "no column 'z'"),
        (["detect", "--rule", "a = b + c"], "broken by 200 of the 200"),
    ],
)
def test_bad_options_are_named(run, arguments, message):
    with pytest.raises(UsageError, match=message):
        run(arguments[0], normal(), *arguments[1:])


def test_a_table_alone_loads_no_library_for_reports(tmp_path):
    normal().to_csv(tmp_path / "in.csv", index=False)
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "harness",
        "detect",
        tmp_path / "in.csv",
        "--out",
        tmp_path / "f.csv",
    ]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert " numba\n" in imports
    assert not re.findall(r" (matplotlib|jinja2|rbridge|scipy\.stats|scipy\.optimize)\n", imports)


def test_a_report_holds_values_only_on_request_and_can_be_redrawn(run):
    frame = normal().round(3).rename(columns={"a": "<b>$a$"}).assign(w=3.0)
    frame.loc[0, "b"] = 987654.0
    totals = run("detect", frame, "--weights", "w", out="report")["detection"]["totals"]
    page = Path("report/report.html").read_text()
    assert not re.search(
        "987,?654|<b>\\$a", page + Path("report/results.json").read_text().replace("<b>", "")
    )
    assert totals[1]["without"] is None
    assert redraw(Path("report")).read_text() == page

    shown = run("detect", frame, "--weights", "w", "--show-values", out="report")["detection"]
    kept = ~pd.read_csv("report/flags.csv").outlier
    assert shown["review"]["listed"][0]["values"][1] == 987654
    assert shown["totals"][1]["without"] == pytest.approx(3 * frame.b[kept].sum())


def test_the_function_gives_the_commands_table_and_keeps_the_frame(run, capsys, tmp_path):
    frame = businesses(nonresponse=0.1).astype({"sales": "int32", "purchases": "Int64", "group": "category"})
    frame.index = pd.Index([f"firm {row // 2}" for row in range(len(frame))], name="firm")
    before = frame.copy()
    result = harness.detect(frame, id="id", by="group", method=["bacon"], rule=RULE)
    assert capsys.readouterr() == ("", "")
    pd.testing.assert_frame_equal(frame, before)
    pd.testing.assert_frame_equal(result.table[list(frame)], before)
    assert result.table.outlier.dtype == "boolean" and "rows flagged" in result._repr_html_()

    written = run("detect", frame, "--id", "id", "--by", "group", "--method", "bacon", "--rule", RULE)
    assert_array_equal(written.squared_distance, result.table.squared_distance)
    assert flagged(written) == set(np.flatnonzero(result.table.outlier.fillna(False))) != set()
    assert written.note.tolist() == result.table.note.tolist()
    result.save(tmp_path / "review")
    assert {path.name for path in (tmp_path / "review").glob("[!.]*")} == {
        "flags.csv",
        "report.html",
        "results.json",
    }


def test_an_error_names_its_column_and_remedy():
    frame = normal()
    frame.loc[7, "c"] = 1e200
    with pytest.raises(UsageError) as caught:
        harness.detect(frame)
    assert (caught.value.column, caught.value.row) == ("c", 7) and "--missing" in caught.value.remedy


def test_a_detector_without_a_scatter_matrix_works_down_to_the_plots(monkeypatch, tmp_path):
    def toy(X, level=0.999):
        squares = (np.abs(X - np.median(X, axis=0)).max(axis=1) / 1.4826) ** 2
        cutoff = chi2_quantile(level ** (1 / X.shape[1]), 1)
        fields = {"squared_distances": squares, "outliers": squares > cutoff, "scored": squares >= 0}
        return native.Scores(cutoff=cutoff, settings={}, **fields)

    monkeypatch.setattr(native, "toy", toy, raising=False)
    for name in ("toy", "toy2", "toy3"):
        declared = Detector(name=name, title=name.title(), function="toy", pairs=(), level=0.999)
        monkeypatch.setitem(MULTIVARIATE, name, declared)
    frame = normal()
    frame.loc[3, "b"] = 160.0
    result = harness.detect(frame, method="toy,all")
    assert result.table.outlier_toy[3] and result.table.outlier_toy.sum() < 10
    assert not np.allclose(result.table.squared_distance_toy, result.table.squared_distance_msd)
    page = result.save(tmp_path).report.read_text()
    assert all(f"{one.title}, robust power" in page for one in MULTIVARIATE.values())


@METHODS
def test_every_option_reaches_every_method(method):
    frame = (normal(120) * [30, 1, 1, 1]).assign(w=np.arange(120) % 7 + 0.5)
    frame.loc[:7, "b"] += np.linspace(10, 25, 8)
    frame.loc[20, "c"] = 0.0
    detector = MULTIVARIATE[method]

    def table(**options):
        return harness.detect(frame, columns="a,b,c,d", method=method, **options).table

    def moves(**options):
        return not np.allclose(table(**options).squared_distance, plain.squared_distance, equal_nan=True)

    plain = table()
    assert (
        table(level=0.6).outlier.sum() > table(level=0.95).outlier.sum() > table(level=1 - 1e-7).outlier.sum()
    )
    assert moves(transform="sqrt") and moves(zeros_missing=True)
    assert moves(weights="w") == detector.takes_weights


@METHODS
def test_the_seed_and_the_units_reach_the_detector(method, monkeypatch):
    detector, calls = MULTIVARIATE[method], []
    function = getattr(native, detector.function)
    monkeypatch.setattr(
        native, detector.function, lambda X, **given: calls.append((X, given)) or function(X, **given)
    )
    harness.detect(normal(), method=method, seed=7, unscaled=True)
    [(values, given)] = calls
    assert given.get("seed") == (7 if detector.takes_seed else None)
    assert_array_equal(values, normal())


@METHODS
def test_rows_without_values_move_no_cutoff(method):
    frame = normal(60)
    padded = frame.reindex(range(600))
    alone, among = (harness.detect(one, method=method)._detected.screenings[0] for one in (frame, padded))
    assert_array_equal(among.cutoffs[:60], alone.cutoffs)
    assert_array_equal(among.distances[:60], alone.distances)


def test_weights_follow_their_rows_into_the_classes():
    frame = normal(300).assign(w=np.random.default_rng(1).lognormal(1, 1, 300), group=list("xyz") * 100)
    options = {"columns": "a,b,c,d", "weights": "w", "method": "bacon", "transform": "none"}
    together = harness.detect(frame, by="group", **options).table
    alone = harness.detect(frame[frame.group == "y"], **options).table
    assert_allclose(together.squared_distance[alone.index], alone.squared_distance)


def test_results_of_the_first_release_still_draw(tmp_path):
    shutil.copy(Path(__file__).parent / "released/detection/results.json", tmp_path)
    page = redraw(tmp_path).read_text()
    assert "MSD, fourth-root: 2 of 60 rows flagged" in page and "too few rows: 29 usable" in page
    assert all(f'id="{part}"' in page for part in ("review", "totals", "transforms", "scatter", "distances"))


def test_a_wide_msd_shows_its_progress(monkeypatch, capsys):
    monkeypatch.setattr("harness.commands.progress_bar._SECONDS_BETWEEN_LINES", 0.0)
    monkeypatch.setitem(MULTIVARIATE, "msd", replace(MULTIVARIATE["msd"], quick_items=3))
    with shown_by(ProgressBar):
        harness.detect(normal(), method="msd")
    assert "100 of 100 done, about 0 s left: per cent of MSD" in capsys.readouterr().err


def test_the_review_starts_with_the_largest_error_and_totals_give_the_flagged_share():
    frame = businesses()
    frame.loc[5, "total_expenses"] += 7
    frame.loc[[10, 11, 12], "sales"] *= 1000
    result = harness.detect(frame, id="id")
    assert result.summary.review.listed[0].label == "0011"
    share = frame.sales[result.table.outlier].sum() / frame.sales.sum()
    assert result.summary.totals[0].shares == [pytest.approx(share, abs=0.005)]


@pytest.mark.parametrize("job", [harness.detect, harness.impute])
def test_weights_that_are_all_zero_are_refused(job):
    frame = pd.DataFrame(np.random.default_rng(0).lognormal(size=(50, 2)), columns=["a", "b"])
    with pytest.raises(ValueError, match="'w' gives every record the weight zero"):
        job(frame.assign(w=0), weights="w")
