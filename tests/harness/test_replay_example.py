"""The example of the tutorial: one capture and one replay find its planted bug."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd

ROOT = Path(__file__).parents[2]
PORT = "examples/turnover/edit.py"


def test_one_replay_names_the_function_and_the_cause_that_mends_the_totals(bare_r, outlierbench, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    data = "examples/turnover/firms.csv"
    captured = outlierbench("capture", "examples/turnover/edit.R", "--out", "calls", "--", data, "totals.csv")
    from_r = (tmp_path / "totals.csv").read_bytes()

    no_r = {"R_HOME": str(tmp_path / "nowhere"), "PATH": ""}
    done = outlierbench("validate", "--calls", "calls", "--port", PORT, "--out", "report", **no_r)
    assert done.returncode == 1, done.stderr
    assert done.stdout.startswith("winsorise differs")
    functions = {
        f["name"]: f for f in json.loads((tmp_path / "report/results.json").read_text())["functions"]
    }
    assert [name for name, f in functions.items() if "diagnosis" in f] == ["winsorise"]
    (finding,) = functions["winsorise"]["diagnosis"]["findings"]
    assert finding["cause"] == "quantile definition"
    assert re.search("Python's.* type 7.*R's.* type 6", finding["text"])
    assert functions["totals"]["differs_below"] == ["winsorise"]
    assert (tmp_path / "totals.csv").read_bytes() == from_r

    tutorial = " ".join((ROOT / "docs/tutorial-porting.md").read_text().split())
    for printed in (captured.stdout, done.stdout.partition("\n\n")[0]):
        assert " ".join(printed.split()) in tutorial

    mended = (tmp_path / PORT).read_text().replace("(x, level)", '(x, level, method="weibull")')
    command = [sys.executable, "-c", mended, data, "ours.csv"]
    ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert ran.stdout.split() == captured.stdout.split()
    ours, theirs = (pd.read_csv(tmp_path / name) for name in ("ours.csv", "totals.csv"))
    pd.testing.assert_frame_equal(ours, theirs, rtol=1e-12)
