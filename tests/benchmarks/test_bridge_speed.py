"""A large frame with text and factors, to R and back, beside rpy2's own conversion: `make benchmarks`."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd

from rbridge import RCode
from rbridge.conversion import from_python, to_python
from rbridge.locate import r_environment

TARGET = 2.0
ROWS = 450_000


def synthetic_frame():
    """Twelve amounts, two counts, three factors and three columns of text, one of them all different."""
    rng = np.random.default_rng(1)
    places = np.array([f"Größe {number}" for number in range(300)], object)
    columns = {f"amount{j}": rng.lognormal(size=ROWS) for j in range(12)}
    columns |= {f"count{j}": rng.integers(0, 500, ROWS) for j in range(2)}
    columns |= {f"class{j}": pd.Categorical(rng.choice(places[:40], ROWS)) for j in range(3)}
    columns |= {f"place{j}": rng.choice(places, ROWS) for j in range(2)}
    return pd.DataFrame(columns | {"firm": [f"F{number:07}" for number in range(ROWS)]})


# In a process of its own, since R cannot be unloaded. Starting R is not timed on either side.
THROUGH_RPY2 = """
import sys, time, pandas, rpy2.robjects as r
from rpy2.robjects import pandas2ri
frame = pandas.read_pickle(sys.argv[1])
with (r.default_converter + pandas2ri.converter).context():
    began = time.perf_counter()
    back = r.r["identity"](frame)
    print(time.perf_counter() - began)
assert back.shape == frame.shape
"""


def test_a_frame_crosses_faster_than_through_pandas2ri(benchmark, bare_r, tmp_path):
    frame = synthetic_frame()
    frame.to_pickle(tmp_path / "frame.pickle")
    peer = subprocess.run(
        [sys.executable, "-c", THROUGH_RPY2, tmp_path / "frame.pickle"],
        env=os.environ | r_environment(),
        capture_output=True,
        check=True,
    )

    def there_and_back():
        return to_python(bare_r.call(RCode("identity(data)"), {"data": from_python(frame)}).value)

    bare_r.call(RCode("identity(1)"), {})
    pd.testing.assert_frame_equal(benchmark.pedantic(there_and_back, rounds=3), frame)
    benchmark.extra_info["speed-up"] = speed_up = float(peer.stdout) / benchmark.stats["median"]
    print(f"pandas2ri {float(peer.stdout):.2f} s, speed-up {speed_up:.1f}")
    assert speed_up >= TARGET
