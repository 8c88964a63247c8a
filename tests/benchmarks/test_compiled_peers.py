"""Our functions beside the fastest compiled code that we know of, on one thread: `make peers`.

Each side is called through its usual interface, in a loop over synthetic samples. Code with many branches is
faster on one sample repeated, which the processor learns, so the short routines are timed both ways.
"""

import ctypes
import os
import time
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import native
from harness.catalogue.data.synthetic import contaminated_table
from rbridge import Limits, RCode, RSession
from rbridge.conversion import from_python, to_python

PEERS = os.environ.get("OUTLIERBENCH_PEERS")
pytestmark = pytest.mark.skipif(PEERS is None, reason="`make peers` installs the peers")

ROUNDS = 15
ROWS = 100, 390, 45_000
CELLS_PER_ROUND = 1_000_000


def samples_of(n, p, cells=CELLS_PER_ROUND):
    return [contaminated_table(n, p, seed) for seed in range(1, max(cells // (n * p), 3) + 1)]


def loop_in_python(function, samples):
    start = time.perf_counter()
    answers = [function(sample) for sample in samples]
    return time.perf_counter() - start, answers


def loop_in_r(r, call, samples):
    """The seconds that R takes for `call` on each sample `s`, by its own clock, and the answers."""
    loop = RCode(
        f"""local({{
            .libPaths(c(.libPaths(), peers))
            rows <- split(seq_len(nrow(x)), rep(seq_len(count), each = nrow(x) / count))
            samples <- lapply(rows, function(i) x[i, ])
            f <- {call[0]}
            run <- compiler::cmpfun(function() {{
                answers <- numeric(count)
                for (i in seq_len(count)) {{ s <- samples[[i]]; answers[[i]] <- {call[1]} }}
                answers
            }})
            gc()
            start <- Sys.time()
            answers <- run()
            c(as.numeric(Sys.time() - start, units = "secs"), answers)
        }})"""
    )
    stacked = np.concatenate(samples).reshape(len(samples) * len(samples[0]), -1)
    given = {"x": stacked, "count": len(samples), "peers": str(Path(PEERS, "R"))}
    outcome = r.call(loop, {name: from_python(value) for name, value in given.items()})
    assert outcome.answered, outcome.message
    seconds, *answers = to_python(outcome.value)
    return seconds, answers


def race(benchmark, capsys, title, ours, theirs, goal):
    """Let two loops take turns, print the ratio of their best times, and return their answers."""
    turns = []
    with native.thread_limit(1):
        benchmark.pedantic(lambda: turns.append((ours(), theirs())), rounds=ROUNDS)
    mine, other = (min(seconds for seconds, _ in side) for side in zip(*turns, strict=True))
    (_, our_answers), (_, their_answers) = turns[-1]
    benchmark.extra_info.update(ratio=other / mine, target=goal)
    with capsys.disabled():
        print(
            f"\n{title}: ours {1e6 * mine / len(our_answers):.2f} microseconds, "
            f"theirs {1e6 * other / len(our_answers):.2f}, {other / mine:.2f}x, "
            f"goal {goal}x: {'met' if other / mine >= goal else 'MISSED'}"
        )
    return our_answers, their_answers


@pytest.fixture(scope="module")
def one_thread_r():
    with RSession(Limits(threads=1)) as session:
        yield session


# Ours; R's function and its call; and how far the answers may lie apart, relatively and absolutely.
# robscale has finite-sample factors of its own for Qn, and mrfDepth does not average two middle scores.
STATISTICS = {
    "robscale's MAD": (native.mad, ("robscale::mad_scaled", "f(s, constant = 1.4826)"), 1e-14, 0),
    "robscale's Qn": (native.qn, ("robscale::qn", "f(s)"), 0.01, 0),
    "mrfDepth's medcouple": (native.medcouple, ("mrfDepth::medcouple", "f(s, FALSE)"), 0, 0.01),
}


@pytest.mark.parametrize("kind", ["different", "repeated"])
@pytest.mark.parametrize("n", ROWS)
@pytest.mark.parametrize("peer", STATISTICS)
def test_statistic(peer, n, kind, benchmark, capsys, one_thread_r):
    function, call, relative, absolute = STATISTICS[peer]
    samples = [table[:, 0].copy() for table in samples_of(n, 1, CELLS_PER_ROUND // 5)]
    if kind == "repeated":
        samples = samples[:1] * len(samples)
    ours, theirs = race(
        benchmark,
        capsys,
        f"{peer}, {kind} samples of {n:,}",
        lambda: loop_in_python(function, samples),
        lambda: loop_in_r(one_thread_r, call, samples),
        goal=2,
    )
    np.testing.assert_allclose(ours, theirs, rtol=relative, atol=absolute)


def test_cov_mcd(benchmark, capsys, one_thread_r):
    samples = samples_of(45_000, 6)
    ours, theirs = race(
        benchmark,
        capsys,
        "covMcd, 45,000 x 6",
        lambda: loop_in_python(lambda x: native.mcd(x, seed=1).location[0], samples),
        lambda: loop_in_r(one_thread_r, ("robustbase::covMcd", "{ set.seed(1); f(s)$center[[1]] }"), samples),
        goal=15,
    )
    np.testing.assert_allclose(ours, theirs, rtol=1e-9)


@cache
def mkl():
    os.environ["MKL_THREADING_LAYER"] = "SEQUENTIAL"
    return ctypes.CDLL(str(Path(PEERS, "lib", "libmkl_rt.so")))


def mkl_bacon(x):
    """The outliers by MKL's BACON, from the medians and at our default level."""
    by_observation, outliers_task, bacon_method, from_medians = 0x20000, 0x80000, 0x20, 2
    library, task, good = mkl(), ctypes.c_void_p(), np.empty(len(x))
    n, p, layout, count = (ctypes.byref(ctypes.c_int(k)) for k in (*x.shape, by_observation, 3))
    settings = (ctypes.c_double * 3)(from_medians, 0.01, 0.005)
    statuses = (
        library.vsldSSNewTask(ctypes.byref(task), p, n, layout, address_of(x), None, None),
        library.vsldSSEditOutliersDetection(task, count, settings, address_of(good)),
        library.vsldSSCompute(task, ctypes.c_uint64(outliers_task), bacon_method),
        library.vslSSDeleteTask(ctypes.byref(task)),
    )
    assert not any(statuses), statuses
    return good == 0


def address_of(array):
    return ctypes.byref(ctypes.c_double.from_buffer(array))


@pytest.mark.parametrize(("n", "p"), [(100, 10), (390, 6), (45_000, 6), (5_000, 50)])
def test_mkl_bacon(n, p, benchmark, capsys):
    samples = samples_of(n, p)
    ours, theirs = race(
        benchmark,
        capsys,
        f"MKL's BACON, {n:,} x {p}",
        lambda: loop_in_python(lambda x: native.bacon(x).outliers, samples),
        lambda: loop_in_python(mkl_bacon, samples),
        goal=4,
    )
    # MKL stops once few rows change side, so its flags are nearly ours.
    assert np.mean(np.equal(ours, theirs)) > 0.97
