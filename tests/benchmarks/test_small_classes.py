"""A loop over thousands of small classes, beside the same loop in R: `make benchmarks`."""

import time

import numpy as np
import pytest

import native
from rbridge import RCode
from rbridge.conversion import from_python, to_python

ROUNDS = 3
# The port, R's call, classes, rows, columns, and the goal.
LOOPS = {
    "wBACON, 100 x 10": (lambda x: native.bacon(x, variant="wbacon"), "wbacon::wBACON", 1000, 100, 10, 5),
    "wBACON, 90 x 6": (lambda x: native.bacon(x, variant="wbacon"), "wbacon::wBACON", 5000, 90, 6, 10),
    "covMcd, 90 x 6": (native.mcd, "robustbase::covMcd", 500, 90, 6, 30),
}


@pytest.mark.parametrize("title", LOOPS)
def test_loop_over_classes(title, benchmark, r, capsys):
    port, reference, count, n, p, goal = LOOPS[title]
    rng = np.random.default_rng(1)
    classes = rng.standard_t(10, size=(count, n, p)) + 0.8 * rng.normal(size=(count, n, 1))
    classes[:, : n // 20] += 6
    loop = RCode(
        f"""local({{
            f <- {reference}
            classes <- lapply(seq(0, nrow(x) - 1, {n}), function(before) x[before + 1:{n}, ])
            system.time(for (class in classes) f(class))[["elapsed"]]
        }})""",
    )
    port(classes[0])
    theirs, ours = [], []

    def take_turns():
        outcome = r.call(loop, {"x": from_python(classes.reshape(-1, p))})
        assert outcome.answered, outcome.message
        theirs.append(float(np.squeeze(to_python(outcome.value))))
        start = time.perf_counter()
        for values in classes:
            port(values)
        ours.append(time.perf_counter() - start)

    benchmark.pedantic(take_turns, rounds=ROUNDS)
    ratio = np.median(theirs) / np.median(ours)
    benchmark.extra_info.update(ratio=ratio, target=goal)
    with capsys.disabled():
        print(
            f"\n{title}: {1e6 * np.median(ours) / count:.0f} microseconds a class, {ratio:.1f}x R, "
            f"goal {goal}x: {'met' if ratio >= goal else 'MISSED'}"
        )
