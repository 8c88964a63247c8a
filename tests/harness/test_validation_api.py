"""`harness.validate` and `harness.bench`, and what earlier releases of them stored."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import harness
from harness import cli
from harness.errors import UsageError
from harness.reports import redraw

FIRMS = Path(__file__).parents[2] / "examples" / "synthetic_firms.csv"
RELEASED = Path(__file__).parent / "released" / "validation"


@pytest.fixture
def firms():
    return pd.read_csv(FIRMS, dtype={"firm": str}, float_precision="round_trip")


def without_names(folder):
    """What depends neither on whether the table was a file, nor on the clock, which BEM reads."""
    saved = json.loads((folder / "results.json").read_text())
    return (
        saved["pairs"],
        [case | {"data": "", "r": ""} for case in saved["comparisons"]],
        saved["exit_status"],
    )


def test_command_and_function_agree_and_the_function_is_silent(firms, tmp_path, capfd, r):
    before, sides = firms.copy(), {"port": "sklearn.covariance:EmpiricalCovariance", "against": "bacon"}
    options = sides | {"id": "firm", "by": "industry", "weights": "weight"}
    found = harness.validate(firms, **options, seed=3, show_values=True)
    assert found.save(tmp_path / "function") == tmp_path / "function" / "report.html"
    assert capfd.readouterr() == ("", "")
    pd.testing.assert_frame_equal(firms, before)

    words = [word for name, value in options.items() for word in (f"--{name}", value)]
    more = ["--seed", "3", "--show-values", "--out", str(tmp_path / "command")]
    assert cli.app(["validate", str(FIRMS), *words, *more], standalone_mode=False) == found.exit_status == 1
    assert without_names(tmp_path / "function") == without_names(tmp_path / "command")
    (case,) = found.results.comparisons
    assert (found.verdict, case.settings, case.diagnosis.totals.weighted) == ("differs", {"seed": 3}, True)
    assert {totals.name for totals in case.diagnosis.totals.classes[1:]} <= set(map(str, firms.industry))
    assert "records that change side" in found._repr_html_()


def test_bench_times_and_does_not_validate_again(firms, r):
    found = harness.bench(firms, method="bacon/wbacon", id="firm", threads=1)
    (timing,) = found.results.timings
    assert (found.verdict, found.results.comparisons, found.results.audit["threads"]) == ("identical", (), 1)
    assert timing.speed_up_range[0] <= timing.speed_up <= timing.speed_up_range[1]


def test_the_verdict_is_that_of_the_pair_least_proved(firms, r, tmp_path):
    harness.validate(firms, method="bacon/modi", record=tmp_path)
    assert harness.validate(firms, method="bacon/modi", replay=tmp_path).verdict == "identical"
    found = harness.validate(firms, method="bacon/modi,msd/original")
    assert (found.verdict, found.agrees) == ("not compared", False)


def test_our_messages_use_the_tables_names(firms, r):
    found = harness.validate(firms.assign(flat=1.5), columns="log_sales,flat", method="msd")
    assert "column 'flat'" in found.results.comparisons[0].python.message


def test_saving_spares_the_inputs(firms, tmp_path, r):
    mapping = tmp_path / "results.json"
    mapping.write_text("")
    found = harness.validate(firms, port="bacon/modi", against="bacon", mapping=mapping)
    with pytest.raises(UsageError, match="is an input"):
        found.save(tmp_path)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"redact": True, "show_values": True}, "contradict"),
        ({"record": "a", "recorded": True}, "needs a live R"),
        ({"battery": True}, "your own code"),
        ({"port": np.median}, "both sides"),
        ({"by": "industry"}, "applies to a table"),
    ],
)
def test_options_that_do_not_go_together_are_refused(options, cause):
    with pytest.raises(UsageError, match=cause):
        harness.validate(**options)


@pytest.mark.parametrize(("kind", "words"), [("own", "1 borderline"), ("stress", "modi::BEM")])
def test_results_of_the_first_release_are_drawn(tmp_path, kind, words):
    shutil.copy(RELEASED / kind / "results.json", tmp_path)
    assert words in redraw(tmp_path).read_text(encoding="utf-8")


def test_a_recording_of_the_first_release_replays(firms):
    sides = {"port": f"{RELEASED}/review.py:review", "against": f"{RELEASED}/review.R:review"}
    found = harness.validate(firms, **sides, id="firm", weights="weight", replay=RELEASED / "recording")
    (case,) = found.results.comparisons
    assert (case.verdict, case.origin) == ("identical", "recorded")
    assert [q.name for q in case.quantities] == ["location", "squared_distances", "cutoff", "outliers"]
    assert "not in the recording: total" in repr(found)
