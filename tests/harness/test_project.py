"""`validate --project`, `bench --sizes`, and a project under pytest."""

import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace

import harness
from harness._support.results import load_results
from harness.catalogue.data.dataset import Dataset, DataSource
from harness.errors import ExitStatus, UsageError
from harness.porting.core.results import Timing
from harness.porting.core.timing.race import GLANCE, LONG_PORT_SECONDS, QUICK, Contestant, race
from harness.porting.core.timing.sizes import crossover_text, timed_cases
from harness.porting.project.baseline import since
from harness.porting.project.file import Project
from harness.reports import redraw
from rbridge import Outcome, Status

EVERYDAY = Path(__file__).parents[2] / "examples" / "everyday" / "ports.toml"
SCRIPT = """
memory <- new.env()
counting <- function(x) { memory$calls <- c(memory$calls, 1); length(memory$calls) }
spread <- function(x) list(var = var(x), mean = mean(x))
classes <- function(x) c(large = 1e6, middle = 5e5, small = 1)
flags <- function(x) list(large = x > 5000)
"""
PORT = """
import numpy as np
calls = []
def counting(x):
    calls.append(1)
    return len(calls)
def spread(x, shift=0): return {"var": np.var(x), "mean": np.mean(x) + shift}
def only_var(x): return {"var": np.var(x)}
def classes(x): return [1e6, 5e5, 2.0]
def flags(x): return {"large": x > 5200}
def draw(seed): return 0.26 if seed == 1 else 0.5
def crash(x): raise KeyError(x[0])
"""
REASON = "<script>a | b</script> *[x](http://y)* @me"


def pair(name, against, port, more=""):
    return f"[pair.{name}]\nagainst = '{against}'\nport = '{port}'\n{more}\n"


def accept(field, bound):
    return f"accept = [{{ field = '{field}', {bound}, reason = '{REASON}' }}]"


SPREAD = ("edit.R:spread(sales)", "edit.py:spread(sales)")
DRAW = ("runif(1)", "edit.py:draw(seed)")
FLAGS = ("edit.R:flags(sales)", "edit.py:flags(sales)")
# The variances of 50 rows are 2% apart.
COUNTING = 'seeds = [1]\nignore = ["globals.memory"]'
PAIRS = {
    "first_count": (("edit.R:counting(sales)", "edit.py:counting(sales)", COUNTING), "identical"),
    "second_count": (("edit.R:counting(sales)", "edit.py:counting(sales)", COUNTING), "identical"),
    "differs": (SPREAD, "differs"),
    "within": ((*SPREAD, accept("var", "within = 0.021")), "accepted"),
    "past": ((*SPREAD, accept("var", "within = 0.019")), "differs"),
    "other_field": ((SPREAD[0], "edit.py:spread(sales, 0.01)", accept("var", "within = 0.5")), "differs"),
    "part_of_name": ((*SPREAD, accept("va", "within = 0.5")), "differs"),
    "lacking": ((SPREAD[0], "edit.py:only_var(sales)", accept("var", "within = 0.5")), "partly compared"),
    "ignored": (
        (SPREAD[0], "edit.py:only_var(sales)", accept("var", "within = 0.5") + "\nignore = ['mean']"),
        "accepted",
    ),
    "small_entry": (
        ("edit.R:classes(sales)", "edit.py:classes(sales)", accept("*", "within = 0.01")),
        "differs",
    ),
    "two_flags": ((*FLAGS, accept("large", "entries = 2")), "accepted"),
    "one_flag": ((*FLAGS, accept("large", "entries = 1")), "differs"),
    "flags_by_size": ((*FLAGS, accept("large", "within = 5")), "differs"),
    # R draws 0.2655 under the first seed, and 0.1849 under the second.
    "first_seed": ((*DRAW, "seeds = [1]\n" + accept("result", "within = 0.05")), "accepted"),
    "second_seed": ((*DRAW, "seeds = [1, 2]\n" + accept("result", "within = 0.05")), "differs"),
    "crash": ((SPREAD[0], "edit.py:crash(sales)", accept("*", "entries = 99")), "differs"),
    "no_function": (("edit.R:absent(sales)", SPREAD[1]), "could not run"),
    "no_file": (("mean(sales)", "absent.py:f(sales)"), "could not run"),
    "no_table": (("mean(sales)", "numpy:mean(sales)", "data = 'absent.csv'"), "could not run"),
}


def write_project(folder, text):
    (folder / "edit.R").write_text(SCRIPT)
    (folder / "edit.py").write_text(PORT)
    pd.DataFrame({"sales": 1000.125 + 100 * np.arange(50)}).to_csv(folder / "firms.csv", index=False)
    (folder / "ports.toml").write_text(f"data = 'firms.csv'\n{text}")
    return folder / "ports.toml"


@pytest.fixture(scope="module")
def run_once(tmp_path_factory):
    """The project lies outside the working folder, so its paths must be taken as relative to it."""
    folder, found = tmp_path_factory.mktemp("project"), []
    file = write_project(folder, "".join(pair(name, *sides) for name, (sides, _) in PAIRS.items()))

    def run():
        if not found:
            found.append(harness.validate(project=file, record=folder / "answers"))
            found[0].save(folder / "out", junit=folder / "junit.xml", markdown=folder / "summary.md")
        return found[0], folder

    return run


@pytest.fixture
def ran(run_once, bare_r):
    return run_once()


@pytest.mark.parametrize("name", PAIRS)
def test_each_pair_has_its_own_verdict(ran, name):
    assert ran[0].verdicts[name] == PAIRS[name][1]


def test_a_line_has_its_cause_and_only_a_right_answer_has_a_speed(ran):
    found, _ = ran
    lines = {line.name: line for line in found.results.lines}
    assert (found.verdict, found.exit_status) == ("differs", ExitStatus.DIFFERS)
    assert "ddof=1" in lines["differs"].cause and lines["differs"].speed_up is None
    assert lines["within"].speed_up > 0 and lines["within"].compared == "var, mean, on 50 rows of firms.csv"
    assert lines["ignored"].left_out == "mean"
    assert "accepted: var, at most 2.1% (found 2% in 1 entry)" in repr(found)
    assert "past its bound: var" in repr(found)


def test_every_form_keeps_text_as_text_and_holds_no_value(ran):
    found, folder = ran
    page, markdown = (
        (folder / "out/report.html").read_text("utf-8"),
        (folder / "summary.md").read_text("utf-8"),
    )
    assert "<script>a" not in page and "&lt;script&gt;a | b" in page
    assert r"\<script\>a \| b\</script\> \*\[x\](http\://y)\* \@me" in markdown
    cases = {case.get("name"): case for case in ElementTree.parse(folder / "junit.xml").iter("testcase")}
    outcomes = {"identical": "system-out", "accepted": "system-out", "could not run": "error"}
    assert {name: case[0].tag for name, case in cases.items()} == {
        name: outcomes.get(verdict, "failure") for name, verdict in found.verdicts.items()
    }
    assert REASON in cases["within"][0].text
    for name in ("out/results.json", "junit.xml", "summary.md"):
        assert "1000.125" not in (folder / name).read_text("utf-8")
    assert redraw(folder / "out").read_text("utf-8") == page


def test_the_junit_file_has_only_what_jenkins_allows(ran):
    counts = {"name", "tests", "failures", "errors"}
    outcome = {"type", "message"}
    allowed = {"testsuites": counts, "testsuite": counts | {"skipped"}, "testcase": {"name", "classname"}}
    allowed |= {"failure": outcome, "error": outcome, "system-out": set()}
    root = ElementTree.parse(ran[1] / "junit.xml").getroot()
    for element in root.iter():
        assert set(element.attrib) <= allowed[element.tag], element.tag
    (suite,) = root
    assert root.tag == "testsuites" and counts <= set(suite.attrib)
    assert all(case.tag == "testcase" and case.get("name") for case in suite)


def test_recordings_give_the_same_verdicts_and_the_baseline_names_what_changed(ran, tmp_path):
    _, folder = ran
    text = pair("within", *SPREAD, accept("var", "within = 0.01")) + pair("differs", *SPREAD)
    file = write_project(tmp_path, text + pair("new", "sd(sales)", "numpy:std(sales, ddof=1)"))
    (tmp_path / "edit.py").write_text(PORT + "# edited\n")
    found = harness.validate(project=file, replay=folder / "answers", baseline=folder / "out")
    assert found.verdicts == {"within": "differs", "differs": "differs", "new": "could not run"}
    changes = {(change.what, change.subject, change.text) for change in found.results.baseline.changes}
    assert changes >= {
        ("verdict", "within", "accepted → differs"),
        ("accepted", "within", "new: var, at most 1%"),
        ("added", "new", "could not run"),
        ("gone", "past", "it was differs, and is no longer checked"),
        ("version", "within, differs", "edit.py has changed"),
    }


def test_the_baseline_tells_a_change_of_speed_from_noise(ran):
    def with_line(**changed):
        return replace(ran[0].results, lines=(replace(ran[0].results.lines[0], **changed),))

    before = with_line(speed_up=4.0, speed_up_range=(3.0, 5.0), versions={"R": "4.4.1"})
    noisy = with_line(speed_up=2.0, speed_up_range=(1.0, 3.5), versions={"R": "4.4.1"})
    slower = with_line(speed_up=2.0, speed_up_range=(1.9, 2.1), versions={"R": "4.5.0"})
    assert since(before, noisy).changes == ()
    assert [change.text for change in since(before, slower).changes] == ["R 4.4.1 → 4.5.0", "4.0× → 2.0×"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "names nothing to run"),
        ("[pair.a]\nport = 'x'", r"\[pair.a\].*against"),
        (pair("a", *SPREAD, "ignor = []"), "unknown field `ignor`"),
        (pair("a", *SPREAD, "tolerances = { var = 2 }"), "tolerances"),
        (pair("a", *SPREAD, "accept = [{ field = 'var', reason = 'why' }]"), "needs a bound"),
        (pair("a", *SPREAD, "accept = [{ field = 'var', within = 0.1, reason = ' ' }]"), "reason"),
        (pair("a", *SPREAD, accept("var", "within = inf")), "within"),
        (pair("a", *SPREAD, "mapping = 'm.toml'\nignore = ['var']"), "one place"),
        (pair("'../a'", *SPREAD), "cannot be a name"),
        (pair("aux", *SPREAD), "folder on Windows"),
        (pair("a", *SPREAD) + pair("A", *SPREAD), "twice"),
        ("[pair.a", "not a TOML file"),
    ],
)
def test_a_faulty_file_is_refused_before_anything_runs(tmp_path, text, message):
    with pytest.raises(UsageError, match=message):
        harness.validate(project=write_project(tmp_path, text))


def test_a_side_takes_a_mappings_keys_and_another_table_no_shared_options(tmp_path):
    text = (
        "id = 'firm'\n[pair.a]\ndata = 'b.csv'\nagainst = 'f'\nport = { code = 'g', arguments = { k = 1 } }\n"
    )
    first, second = Project.read(write_project(tmp_path, text + pair("b", *SPREAD))).members
    assert (first.entry.port, first.conventions().port.arguments) == ("g", {"k": 1})
    assert (first.table.id, second.table.id, second.table.data) == (None, "firm", Path("firms.csv"))


def test_the_command_refuses_what_it_would_not_use_or_would_overwrite(outlierbench, tmp_path):
    write_project(tmp_path, pair("a", *SPREAD))
    for options, message in (
        (["--project", "ports.toml", "--markdown", "edit.R"], "is an input"),
        (["--project", "ports.toml", "--id", "firm"], "cannot be used with --project"),
        (["--junit", "junit.xml"], "applies to a project"),
    ):
        done = outlierbench("validate", *options)
        assert done.returncode == 2 and message in done.stderr


def test_pytest_records_once_and_replays_without_r(tmp_path, bare_r):
    write_project(tmp_path, pair("mean", "mean(sales)", "numpy:mean(sales)") + pair("spread", *SPREAD))
    (tmp_path / "test_ports.py").write_text(
        "from harness.testing import project_tests\n"
        "test_ports = project_tests('ports.toml', recordings='answers')\n"
    )
    elsewhere = tmp_path / "elsewhere"
    elsewhere.mkdir()
    (elsewhere / "ports.toml").write_text("another project")
    for folder, environment in (elsewhere, {}), (tmp_path, {"R_HOME": str(tmp_path / "no-r")}):
        command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", tmp_path / "test_ports.py"]
        done = subprocess.run(
            command, cwd=folder, env=os.environ | environment, capture_output=True, text=True
        )
        assert "1 failed, 1 passed" in done.stdout, done.stdout
        assert "test_ports[spread]" in done.stdout and "ddof=1" in done.stdout


def test_sizes_are_timed_and_checked_under_the_ports_own_name(tmp_path, bare_r):
    frame = pd.DataFrame({"sales": np.random.default_rng(0).lognormal(size=60)})
    # Without ties the two agree, and a resample larger than the table has ties.
    port = "scipy.stats:rankdata(sales, method='min')"
    found = harness.bench(frame, port=port, against="rank(sales)", sizes=[30, 60, 200])
    timings = found.results.timings
    assert [(t.shape[0], t.verdict) for t in timings] == [
        (30, "identical"),
        (60, "identical"),
        (200, "differs"),
    ]
    assert found.exit_status is ExitStatus.DIFFERS and timings[2].speed_up is None
    page = found.save(tmp_path).read_text("utf-8")
    assert "Memory against the number of rows" in page and "is faster" in page and "<br>ours" not in page
    assert load_results(tmp_path)["timings"][0]["port"]["name"].startswith("scipy.stats.rankdata")


def test_a_resample_repeats_rows_evenly_and_keeps_them_whole():
    frame = pd.DataFrame({"a": np.arange(10.0)}, index=list("abcdefghij"))
    source = DataSource("t", "user", "", lambda _: Dataset({"x": frame.to_numpy()}, frame=frame))
    (timed,) = timed_cases(source, {}, [35])
    drawn = timed.case.source.load(None)
    assert set(drawn.frame["a"].value_counts()) == {3, 4} and drawn.frame.index.is_unique
    assert drawn.x[:, 0].tolist() == drawn.frame["a"].tolist()


def test_the_crossover_is_where_the_lines_meet():
    def timings(*speed_ups):
        blank = dict.fromkeys(Timing.__struct_fields__)
        sized = zip((100, 10_000, 1_000_000), speed_ups, strict=False)
        return [Timing(**blank | {"series": "n", "shape": (rows,), "speed_up": by}) for rows, by in sized]

    assert crossover_text(timings(0.5, 2)) == "R is faster at 100 rows, and Python from about 1,000 rows."
    assert crossover_text(timings(2, 0.5, 2)).endswith(
        "R from about 1,000 rows, then Python from about 100,000 rows."
    )
    assert crossover_text(timings(3, 2)) == "Python is faster at every size timed, from 100 to 10,000 rows."
    assert crossover_text(timings(3, None)) == ""


def test_a_capture_names_its_function_and_accepts_only_what_holds_in_every_call(
    tmp_path, outlierbench, bare_r
):
    (tmp_path / "run.R").write_text(
        "spread <- function(x) var(x)\nmiddle <- function(x) mean(x)\n"
        "for (n in c(50, 10)) spread(sqrt(1:n))\nmiddle(c(1.5, 4))\n"
    )
    spread = "import numpy as np\ndef spread(x): return np.var(x)\n"
    middle = "def middle(x): return np.mean(x)\n"
    (tmp_path / "whole.py").write_text(spread + middle)
    (tmp_path / "half.py").write_text(spread)
    (tmp_path / "crash.py").write_text(spread.replace("np.var(x)", "np.var(x) + 0 * x[20]") + middle)
    assert outlierbench("capture", "run.R", "--out", "calls").returncode == 0
    cases = {
        "within": ("whole", 0.11),
        "past": ("whole", 0.05),
        "half": ("half", 0.11),
        "crash": ("crash", 0.11),
    }
    text = "".join(
        f"[capture.{name}]\ncalls = 'calls'\nport = '{port}.py'\n"
        + accept("result", f"function = 'spread', within = {bound}")
        + "\n"
        for name, (port, bound) in cases.items()
    )
    found = harness.validate(project=write_project(tmp_path, text))
    assert found.verdicts == {
        "within": "accepted",
        "past": "differs",
        "half": "partly compared",
        "crash": "differs",
    }
    within, past, half, _ = found.results.lines
    assert past.cause.startswith("spread: ") and "ddof=1" in past.cause
    assert half.left_out == "middle (not ported)" and within.accepted[0].relative == pytest.approx(0.1)
    assert (found.save(tmp_path / "out").parent / past.report).is_file()
    captures = tmp_path / "out" / "captures"
    assert (captures / "past" / "failures").is_dir()
    (captures / "half" / "notes.txt").write_text("Not ported yet.")
    (tmp_path / "whole.py").write_text(spread.replace("np.var(x)", "np.var(x, ddof=1)") + middle)
    mended = write_project(tmp_path, "[capture.past]\ncalls = 'calls'\nport = 'whole.py'\n")
    harness.validate(project=mended).save(tmp_path / "out")
    left = {path.relative_to(captures).as_posix() for path in captures.rglob("*")}
    assert left == {"half", "half/notes.txt", "past", "past/report.html", "past/results.json"}


def test_the_everyday_pairs_agree_unless_a_matched_pair_follows(r):
    verdicts = harness.validate(project=EVERYDAY, seed=1).verdicts
    assert len(verdicts) > 60
    expected = {name: "differs" if f"{name}-matched" in verdicts else "identical" for name in verdicts}
    assert verdicts == expected | {"merge": "partly compared"}  # the same rows in another order


def test_the_error_of_a_port_that_cannot_be_loaded_stays_out_of_the_report(tmp_path, outlierbench, bare_r):
    (tmp_path / "run.R").write_text("middle <- function(x) mean(x)\nmiddle(c(1.5, 4))\n")
    (tmp_path / "port.py").write_text("float(f'{786000 + 862} kr')\n")
    (tmp_path / "ports.toml").write_text("[capture.run]\ncalls = 'calls'\nport = 'port.py'\n")
    assert outlierbench("capture", "run.R", "--out", "calls").returncode == 0
    harness.validate(project=tmp_path / "ports.toml").save(tmp_path / "out")
    saved = (tmp_path / "out" / "results.json").read_text()
    assert "cannot be loaded" in saved and "786862" not in saved


def test_a_first_call_that_compiles_the_port_is_no_timing_round():
    seconds = iter([5.0, 0.01, 0.01])
    port = Contestant("port", True, False, LONG_PORT_SECONDS)
    port.warm_up(lambda repeats, _: Outcome(status=Status.ANSWERED, seconds=(next(seconds),)))
    port.take_turn(QUICK)
    assert port.rounds == [0.01]


@pytest.mark.parametrize(
    ("seconds", "requests", "rounds"), [(0.001, [9], 3), (0.04, [2, 2, 2], 3), (0.4, [1], 1), (2.0, [], 1)]
)
def test_a_glance_takes_the_compared_runs_as_its_warm_up(seconds, requests, rounds):
    def answer(repeats, each=seconds):
        return Outcome(status=Status.ANSWERED, seconds=(each,) * repeats)

    asked, side = [], Contestant("R", False, False)
    side.resume(lambda repeats, _: asked.append(repeats) or answer(repeats), [answer(1, 9.0), answer(1)])
    race([side], GLANCE)
    assert (asked, side.rounds) == (requests, [seconds] * rounds)


@pytest.mark.parametrize(
    ("against", "port"),
    [
        ("f <- function(x, seed) 1", "def f(x, seed): return 1 + (seed == 2020)"),
        ("f <- function(x, seed) 1 + (seed == 2020)", "def f(x, seed): return 1"),
        (
            "f <- function(x, seed) { writeLines(c('v', 1), 'v.csv'); 1 }",
            "def f(x, seed):\n    open('v.csv', 'w').write(f'v\\n{1 + (seed == 2020)}\\n')\n    return 1",
        ),
    ],
)
def test_a_difference_under_the_last_seed_alone_is_found(against, port, tmp_path, bare_r):
    (tmp_path / "f.R").write_text(against)
    (tmp_path / "f.py").write_text(port)
    (tmp_path / "firms.csv").write_text("sales\n1.5\n2.5\n4.5\n")
    entry = pair("f", "f.R:f(sales, seed)", "f.py:f(sales, seed)")
    (tmp_path / "ports.toml").write_text(f"data = 'firms.csv'\n{entry}")
    assert [line.verdict for line in harness.validate(project=tmp_path / "ports.toml").results.lines] == [
        "differs"
    ]
