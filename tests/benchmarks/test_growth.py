"""Each feature on a synthetic survey, and on ten times its rows and classes: as a function, and as a command."""

import subprocess
import sys
import time
import tracemalloc
from contextlib import chdir, suppress
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import pytest

import harness
from harness.detectors import MULTIVARIATE
from harness.porting.captures.capturing import run_capture
from harness.studies.survey import SyntheticSurvey

TARGET = 12  # times the time and the memory
CLASS_ROWS = 300
POSITIONAL = "file", "other"

FILES = {
    "edit.R": """
        centred <- function(x) x - median(x, na.rm = TRUE)
        edit <- function(data) data.frame(
          id = data$id, industry = data$industry, margin = 1 - data$total_expenses / data$sales,
          excess = ave(data$sales, data$industry, FUN = centred), z = data$sales / sd(data$sales, na.rm = TRUE))
        write.csv(head(edit(read.csv("now.csv"))), "edited.csv")
    """,
    "edit.py": """
import numpy as np, pandas as pd
def centred(x): return x - np.nanmedian(x)
def edit(data):
    sales = data.sales.astype(float)
    middle = sales.groupby(data.industry).transform("median").where(data.industry.notna(), 0)
    return pd.DataFrame(dict(
        id=data.id, industry=data.industry, margin=1 - data.total_expenses / sales,
        excess=sales - middle, z=sales / sales.std()))
def reordered(data): return edit(data).sort_values("margin", ignore_index=True)
""",
    "wrong.R": """
        flag <- function(data) list(
          outliers = !is.na(data$sales) & data$sales > 1e6,
          thirds = lapply(split(data$sales, data$industry), function(x) max(x, na.rm = TRUE) / 3))
    """,
    "wrong.py": """
def flag(data):
    thirds = data.groupby("industry").sales.max() / 3.1
    return dict(outliers=(data.sales > 9e4).to_numpy(), thirds=thirds.to_dict())
""",
    "whole.R": """
        firms <- read.csv("now.csv")
        firms$margin <- 1 - firms$total_expenses / firms$sales
        firms$large <- firms$sales > 9e4
        write.csv(firms[c("id", "margin", "large")], "margins.csv", row.names = FALSE)
    """,
    **{
        name: f"""
import pandas as pd
firms = pd.read_csv("now.csv")
firms["margin"] = {one} - firms.total_expenses / firms.sales
firms["large"] = firms.sales.astype("Float64") > 9e4
firms[["id", "margin", "large"]].to_csv("margins.csv", index=False)
"""
        for name, one in {"whole.py": 1, "faulty.py": 2}.items()
    },
    "keys.toml": 'keys = ["industry", "id"]',
    "ports.toml": """
        data = "now.csv"
        pair.edit = {against = "edit.R:edit(data)", port = "edit.py:edit(data)"}
        pair.middle = {against = "median(sales, na.rm = TRUE)", port = "numpy:nanmedian(sales)"}
    """,
}
PAIR = {"file": "now.csv", "against": "edit.R:edit(data)", "port": "edit.py:edit(data)"}
SURVEY = {"file": "now.csv", "id": "id", "by": "industry"}
WRONG = SURVEY | {"against": "wrong.R:flag(data)", "port": "wrong.py:flag(data)"}
AS_R = SURVEY | {"transform": "log1p", "as_r": "robustbase::covMcd()"}

# The usual number of rows, the command, its options, and its exit status.
FEATURES = {
    "a frame in order": (15_000, "validate", PAIR, 0),
    "a frame by keys": (
        15_000,
        "validate",
        PAIR | {"port": "edit.py:reordered(data)", "mapping": "keys.toml"},
        0,
    ),
    "a port that differs": (9_000, "validate", WRONG, 1),
    "the battery": (3_000, "validate", PAIR | {"battery": True}, 0),
    "compare, two scripts": (15_000, "compare", {"file": "whole.R", "other": "whole.py"}, 0),
    "compare, two scripts that differ": (15_000, "compare", {"file": "whole.R", "other": "faulty.py"}, 1),
    "compare, two tables that differ": (15_000, "compare", {"file": "now.csv", "other": "before.csv"}, 1),
    "capture": (15_000, "capture", {"file": "edit.R"}, 0),
    "validate --calls": (15_000, "validate", {"calls": "calls", "port": "edit.py"}, 0),
    "validate --project": (9_000, "validate", {"project": "ports.toml"}, 0),
    "bench --project": (4_500, "bench", {"project": "ports.toml"}, 0),
    "detect --as-r": (15_000, "detect", AS_R, 0),
    "validate --as-r": (3_000, "validate", AS_R, 0),
    "detect --previous": (15_000, "detect", SURVEY | {"previous": "before.csv"}, 0),
    **{f"detect --method {name}": (15_000, "detect", SURVEY | {"method": name}, 0) for name in MULTIVARIATE},
}


def write_inputs(folder, rows):
    folder.mkdir()
    now = SyntheticSurvey(rows=rows, classes=rows // CLASS_ROWS, nonresponse=0.1).frame()
    now["id"] = "F" + now["id"]
    rng, items = np.random.default_rng(0), now.columns[2:]
    before = now.sample(frac=0.9, random_state=0)
    before[items] = (before[items] * rng.lognormal(0, 0.1, before[items].shape)).round()
    for name, table in {"now.csv": now, "before.csv": before}.items():
        table.to_csv(folder / name, index=False, float_format="%.0f")
    for name, text in FILES.items():
        (folder / name).write_text(text)
    return folder


def capture(file):
    return run_capture(Path(file), Path("calls"))


def as_function(command, options):
    """Warm. The memory is the peak of Python's, numpy's and numba's allocations, in a second call."""
    keywords = dict(options)
    arguments = [keywords.pop(name) for name in POSITIONAL if name in keywords]
    call = partial(capture if command == "capture" else getattr(harness, command), *arguments, **keywords)
    began = time.perf_counter()
    result = call()
    found = {"function, s": time.perf_counter() - began}
    if command != "capture":
        result.save("report")
        found["report, s"] = time.perf_counter() - began - found["function, s"]
        found["report, MB"] = Path("report", "report.html").stat().st_size / 1e6
    # The resident size would hide whatever fits into memory that an earlier call has freed.
    tracemalloc.start()
    try:
        call()
        return found | {"function, MB": tracemalloc.get_traced_memory()[1] / 1e6}
    finally:
        tracemalloc.stop()


def as_command(command, options, status):
    """From a cold start. The memory is that of all its processes together."""
    words = [command, "--out", "calls" if command == "capture" else "report"]
    for name, value in options.items():
        words += [f"--{name.replace('_', '-')}"] * (name not in POSITIONAL) + [value] * (value is not True)
    peak, began = 0, time.perf_counter()
    with open("printed.txt", "w") as printed:
        process = psutil.Popen([sys.executable, "-m", "harness", *words], stdout=printed, stderr=printed)
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(
                peak, sum(one.memory_info().rss for one in (process, *process.children(recursive=True)))
            )
        with suppress(psutil.TimeoutExpired, subprocess.TimeoutExpired):
            process.wait(0.05)
    assert process.returncode == status, Path("printed.txt").read_text()
    return {"command, s": time.perf_counter() - began, "command, MB": peak / 1e6}


@pytest.mark.parametrize("title", FEATURES)
def test_ten_times_the_rows(title, benchmark, r, tmp_path, capsys):
    rows, command, options, status = FEATURES[title]
    figures = []

    def measure():
        for size in (rows, 10 * rows):
            with chdir(write_inputs(tmp_path / str(size), size)):
                if "calls" in options:
                    capture("edit.R")
                if size == rows:
                    as_function(command, options)  # loads and compiles
                figures.append(as_function(command, options) | as_command(command, options, status))

    benchmark.pedantic(measure)
    usual, large = figures
    growth = {name: large[name] / usual[name] for name in usual}
    benchmark.extra_info.update(rows=rows, usual=usual, large=large, target=TARGET)
    met = not any(ratio > TARGET for ratio in growth.values())
    with capsys.disabled():
        print(f"\n{title}, {rows:,} and {10 * rows:,} rows, at most {TARGET}x: {'met' if met else 'MISSED'}")
        for name, ratio in sorted(growth.items()):
            print(f"    {name:13}{usual[name]:9.2f}{large[name]:9.2f}{ratio:7.1f}x")
