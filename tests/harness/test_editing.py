"""detect, impute and survey, run as commands on files."""

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import native
from harness.cli import app
from harness.data.accounts import (
    ACCOUNTS,
    ITEMS,
    PAPER_FIGURES,
    PAPER_RANK_CORRELATIONS,
    RULE,
    accounts,
    with_nonresponse,
)
from harness.errors import UsageError
from harness.reports import redraw
from harness.tables import read_table

METHODS = pytest.mark.parametrize("method", ["msd", "bacon", "mcd", "nnve"])
SIGNS = np.array([0, 1, -1, -1, 1, -1])


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Saves a frame, runs a command on it in this process, and returns the table that it wrote."""
    monkeypatch.chdir(tmp_path)

    def run(command, frame, *options, out="out.csv"):
        frame.to_csv("in.csv", index=False)
        app([command, "in.csv", "--out", out, *options], standalone_mode=False)
        if out.endswith(".csv"):
            texts = dict.fromkeys(["id", "note", *(f"{name}_donor" for name in frame)], str)
            return pd.read_csv(out, dtype=texts, float_precision="round_trip").fillna({"note": ""})
        return json.loads(Path(out, "results.json").read_text())

    return run


def normal(n=200, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(100, 5, (n, 4)), columns=list("abcd"))


def businesses(n=390, nonresponse=0.0):
    frame = pd.DataFrame(with_nonresponse(accounts(n), nonresponse), columns=ITEMS)
    return frame.assign(id=[f"{row:04}" for row in range(n)], group=np.where(np.arange(n) % 2, "x", "y"))


def flagged(result):
    return set(np.flatnonzero(result.outlier.eq(True)))


@METHODS
def test_a_change_of_unit_moves_no_flag(run, method):
    frame = normal()
    frame.loc[:9, "b"] += 60 * (-1.0) ** np.arange(10)
    first = run("detect", frame, "--method", method)
    second = run("detect", frame * [1e9, 1e-4, 1, 1000], "--method", method)
    assert set(range(10)) <= flagged(first) == flagged(second)
    assert_allclose(first.squared_distance, second.squared_distance, rtol=1e-6)
    assert first.note[0].startswith("driven by b (high)") and first.note[1].startswith("driven by b (low)")


def test_unscaled_gives_the_detectors_own_answer(run):
    frame = normal() * [1e3, 1, 1, 1]
    result = run("detect", frame, "--unscaled", "--seed", "7")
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


def test_skewed_amounts_get_a_root_by_default(run):
    assert (
        len(flagged(run("detect", businesses())))
        < 20
        < 100
        < len(flagged(run("detect", businesses(), "--transform", "none")))
    )


@METHODS
def test_a_mostly_zero_column_is_named_and_hides_no_gross_error(run, capsys, method):
    frame = normal()
    frame.loc[60:, "d"] = 0.0
    frame.loc[0, "d"] *= 1000
    result = run("detect", frame, "--method", method)
    printed = capsys.readouterr().out
    assert "d is left out" in printed and "140 of 200, 70%" in printed and "--zeros-missing" in printed
    assert 0 in flagged(result) and len(flagged(result)) < 20


@METHODS
def test_classes_that_cannot_be_fitted_do_not_stop_the_others(run, method):
    frame = normal(300).assign(group=["large"] * 200 + ["same"] * 94 + ["tiny"] * 5 + [""])
    frame.loc[frame.group == "same", list("abcd")] = 1.0
    result = run("detect", frame, "--by", "group", "--method", method)
    alone = run("detect", frame[:200], "--method", method)
    assert_array_equal(result.squared_distance[:200], alone.squared_distance)
    assert result.outlier[200:].isna().all()
    for row, reason in ((200, "no column varies"), (295, "too few rows: 5"), (299, "class is missing")):
        assert reason in result.note[row]


def test_gaps_and_values_outside_a_transform_are_explained(run, capsys):
    frame = normal().assign(w=2.0)
    frame.loc[0, "a"], frame.loc[1, "b"], frame.loc[2, "c"] = np.nan, 0.0, -5.0
    result = run("detect", frame, "--method", "msd,bacon", "--transform", "log10", "--weights", "w")
    assert "MSD takes no weights" in capsys.readouterr().out
    assert result.note[:3].tolist() == [
        "not scored: missing a",
        "not scored: log10 cannot take zero b",
        "not scored: log10 cannot take negative c",
    ]
    assert result.outlier_bacon[:3].isna().tolist() == [False, True, True]
    assert_array_equal(result.squared_distance, result.squared_distance_msd)


def test_bacon_gets_the_weights_and_alpha_over_n(run):
    frame = normal().assign(w=np.arange(200) % 7 + 0.5)
    result = run("detect", frame, "--method", "bacon", "--weights", "w", "--unscaled")
    expected = native.bacon(frame[list("abcd")], weights=frame.w, alpha=0.01 / 200)
    assert_allclose(result.squared_distance, expected.squared_distances)


def test_a_fit_that_flags_most_rows_is_no_result(run):
    with pytest.raises(UsageError, match=r"failed fit: BACON called \d+ of 390"):
        run("detect", businesses(), "--method", "bacon", "--transform", "none", "--level", "0.9")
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
        (["detect", "--method", "lof"], "does not know 'lof'"),
        (["detect", "--level", "0.01"], "between 0.5 and 1"),
        (["impute", "--rule", "a + b"], "Cannot read the rule"),
        (["impute", "--rule", "a = b = c"], "Cannot read the rule"),
        (["impute", "--rule", "a = b +"], "Cannot read the rule"),
        (["impute", "--rule", "a = b + z"], "no column 'z'"),
        (["impute", "--rule", "a = b + c"], "broken by 200 of the 200"),
        (["impute", "--transform", "all"], "takes one"),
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


def test_imputation_keeps_observed_values_and_the_rule(run):
    frame = businesses(nonresponse=0.3)
    result = run("impute", frame, "--rule", RULE, "--by", "group", "--id", "id")
    before, after = frame[list(ITEMS)].to_numpy(), result[list(ITEMS)].to_numpy()
    assert_array_equal(after[~np.isnan(before)], before[~np.isnan(before)])
    assert (after >= 0).all() and (np.abs(after @ SIGNS) <= 1e-12 * after.sum(axis=1)).all()
    marks = result[[f"{name}_donor" for name in ITEMS[1:]]]
    assert_array_equal(marks.notna(), np.isnan(before[:, 1:]))

    detected = run("detect", frame, "--by", "group")
    pool = frame[frame.notna().all(axis=1) & detected.outlier.eq(False)]
    whole = np.flatnonzero(np.isnan(before[:, 1:]).all(axis=1))
    assert len(whole) > 30
    for row in whole:
        donor = (pool.sales[pool.group == frame.group[row]] - frame.sales[row]).abs().idxmin()
        assert set(marks.iloc[row]) == {frame.id[donor]}
        assert_allclose(after[row], before[donor] * before[row, 0] / before[donor, 0])


@pytest.mark.parametrize("class_size", [390, 5])
def test_an_outlier_is_no_donor_even_in_a_tiny_class(run, class_size):
    frame = businesses().assign(group=np.where(np.arange(390) < class_size, "x", "y"))
    frame.loc[0, list(ITEMS[1:])] *= 1000
    frame.loc[1, list(ITEMS)] = [frame.sales[0], *[np.nan] * 5]
    options = ("--id", "id", "--by", "group")
    assert run("impute", frame, *options).purchases_donor[1] not in ("0000", np.nan)
    assert run("impute", frame, *options, "--keep-outliers").purchases_donor[1] == "0000"


def test_cells_that_cannot_be_imputed_stay_empty_with_the_reason(run):
    nan = np.nan
    rows = [
        [10, 9, 4, 5],
        [20, 7, 7, 0],
        [0, nan, nan, nan],
        [nan, 5, nan, nan],
        [9, 5, 7, nan],
        [0, 5, 2, nan],
    ]
    frame = pd.DataFrame(
        [*rows, [19, 18, nan, nan], [21, 0, 0, 0], [22, 14, nan, nan]],
        columns=["size", "all", "non-wage", "wage"],
    )
    result = run("impute", frame, "--match", "size", "--rule", "all = non-wage + wage")
    for row, reason in ((2, "zero or negative"), (3, "size is missing"), (4, "cannot satisfy")):
        assert reason in result.note[row] and np.isnan(result.wage[row])
    assert (result.wage[5], result.wage_donor[5]) == (3, "deduced")
    assert result["non-wage"][[6, 8]].tolist() == pytest.approx([18, 14])
    assert "nearer donors" in result.note[8] and "could not be screened" in result.note[8]


def test_rules_that_share_a_column_all_hold(run):
    random = np.random.default_rng(1)
    frame = pd.DataFrame(random.lognormal(6, 1, (400, 4)).round(), columns=["size", "a", "b", "c"])
    frame = frame.assign(sub=frame.a + frame.b, total=frame.a + frame.b + frame.c)
    frame.iloc[200:, 1:] = frame.iloc[200:, 1:].mask(random.random((200, 5)) < 0.5)
    result = run("impute", frame, "--rule", "sub = a + b", "--rule", "total - sub - c = 0")
    assert result[list(frame)].ge(0).all(axis=None)
    assert_allclose(result["sub"], result.a + result.b, rtol=1e-12)
    assert_allclose(result.total, result["sub"] + result.c, rtol=1e-12)


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
def test_imputed_cells_follow_the_files_way_of_writing(tmp_path, suffix):
    (tmp_path / "in.csv").write_text("id;size;cost\n007;2,0;1.000,50\n008;3,0;x\n009;9,0;1,25\n")
    out = tmp_path / f"out{suffix}"
    app(
        ["impute", f"{tmp_path}/in.csv", "--id", "id", "--missing", "x", "--out", str(out)],
        standalone_mode=False,
    )
    table = read_table(out)
    assert table.numbers("cost").tolist() == [1000.5, 1500.75, 1.25]
    assert table.text("cost_donor") == ["", "007", ""]


def test_evaluation_sees_the_gain_from_barring_gross_errors(run):
    frame = businesses(200)
    frame.loc[::10, list(ITEMS[1:])] *= 100
    options = ("--evaluate", "--splits", "10", "--match", "sales", "--transform", "log10")
    evaluation = run("impute", frame, *options, out="report")["imputation"]["evaluation"]
    overall = evaluation["chosen"][0]["overall"]
    assert overall["interval"][0] < overall["ratio"] < overall["interval"][1] < 1
    assert [row["setting"] for row in evaluation["class_size"]] == [25, 50, 100]
    barred = [row["barred"] for row in evaluation["level"]]
    assert barred == sorted(barred, reverse=True) and barred[0] > barred[-1]


def test_the_synthetic_survey_obeys_the_rule_and_resembles_the_paper():
    values = accounts(44_537)
    assert not (values @ SIGNS).any() and values.min() >= 1
    assert_allclose(np.quantile(values, [0.25, 0.5, 0.75], axis=0).T, PAPER_FIGURES[:, [1, 2, 4]], rtol=0.06)
    assert_allclose(pd.DataFrame(values).corr("spearman"), PAPER_RANK_CORRELATIONS, atol=0.03)
    assert np.linalg.matrix_rank(ACCOUNTS.load(None).x) == 6


def test_the_application_runs_on_the_synthetic_survey(tmp_path):
    app(["survey", "--rows", "120", "--splits", "10", "--out", str(tmp_path)], standalone_mode=False)
    page = (tmp_path / "report.html").read_text()
    assert all(f'id="{part}"' in page for part in ("resemblance", "review", "scatter", "evaluation"))


def test_the_application_runs_on_sepe(tmp_path, r):
    app(["survey", "--sepe", "--splits", "10", "--out", str(tmp_path)], standalone_mode=False)
    runs = json.loads((tmp_path / "results.json").read_text())["detection"]["runs"]
    assert runs[0]["scored"] == 517 and all(2 * run["flagged"] <= 517 for run in runs)
