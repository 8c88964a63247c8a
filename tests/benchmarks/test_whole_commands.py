"""Commands as whole processes, start-up and files included: `make benchmarks`."""

import subprocess
import sys

import pytest

LIBRARIES = "import numpy, scipy.special, numba, pandas, pyarrow, typer"


def succeeds(done):
    assert done.returncode == 0, done.stderr


@pytest.mark.benchmark(group="detect on 390 x 6, against importing its libraries (target 1.5x)")
@pytest.mark.parametrize("what", ["detect", "imports"])
def test_cold_start(benchmark, outlierbench, what):
    succeeds(outlierbench("survey", "--rows", 390, "--out", "a.csv"))

    def run():
        if what == "imports":
            return subprocess.run([sys.executable, "-c", LIBRARIES], capture_output=True, check=False)
        return outlierbench("detect", "a.csv", "--out", "flags.csv")

    succeeds(benchmark.pedantic(run, rounds=9, warmup_rounds=1))


@pytest.mark.parametrize("classes", [50, 500])
@pytest.mark.parametrize("command", [("detect",), ("impute", "--match", "sales")], ids=lambda words: words[0])
def test_ten_times_the_survey(benchmark, outlierbench, command, classes):
    benchmark.group = f"{command[0]} on 900 rows a class (target: 500 classes within 12x of 50)"
    size = ("--rows", 900 * classes, "--classes", classes, "--nonresponse", 0.1)
    succeeds(outlierbench("survey", *size, "--out", "a.csv"))
    arguments = (*command, "a.csv", "--by", "industry", "--out", "b.csv")
    succeeds(benchmark.pedantic(outlierbench, arguments, rounds=3))
