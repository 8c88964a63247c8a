"""A thousand small calls replay in seconds."""

TARGET_SECONDS = 10
FUNCTIONS, CALLS = 20, 50


def write_small_calls(folder):
    steps = range(FUNCTIONS)
    script = [f"step{k} <- function(x) list(centre = median(x) + {k}, high = x > mean(x))" for k in steps]
    script += [f"for (i in 1:{CALLS}) step{k}(sin(i * 1:30))" for k in steps]
    port = [f"def step{k}(x): return dict(centre=np.median(x) + {k}, high=x > x.mean())" for k in steps]
    (folder / "steps.R").write_text("\n".join(script))
    (folder / "steps.py").write_text("\n".join(["import numpy as np", *port]))


def test_a_thousand_small_calls(benchmark, bare_r, outlierbench, tmp_path):
    write_small_calls(tmp_path)
    assert "Saved 1,000 of 1,000" in outlierbench("capture", "steps.R", "--out", "calls").stderr
    done = benchmark.pedantic(outlierbench, ("validate", "--calls", "calls", "--port", "steps.py"), rounds=3)
    assert done.returncode == 0
    assert benchmark.stats["median"] <= TARGET_SECONDS
