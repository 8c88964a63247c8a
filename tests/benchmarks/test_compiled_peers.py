"""Our functions beside the fastest compiled code that we know of, on one thread: `make peers`.

Each side is called through its usual interface, in a loop over different synthetic samples. The short routines
are also timed where the peer does best: as a bare kernel, on one sample whose branches the processor learns.
"""

import ctypes
import os
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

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


def loop_in_r(r, function, call, samples):
    """The seconds that R takes for a `call` of the function `f` on each sample `s`, and the answers."""
    loop = RCode(
        f"""local({{
            .libPaths(c(.libPaths(), peers))
            rows <- split(seq_len(nrow(x)), rep(seq_len(count), each = nrow(x) / count))
            samples <- lapply(rows, function(i) x[i, ])
            f <- {function}
            run <- compiler::cmpfun(function() {{
                answers <- numeric(count)
                for (i in seq_len(count)) {{ s <- samples[[i]]; answers[[i]] <- {call} }}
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


class Statistic(NamedTuple):
    ours: Callable
    function: tuple[str, str]  # R's function, and its call
    kernel: tuple[str, str]  # the compiled routine within it, and its call
    tolerance: dict[str, float]


STATISTICS = {
    "robscale's MAD": Statistic(
        native.mad,
        ("robscale::mad_scaled", "f(s, constant = 1.4826)"),
        ("robscale:::`_robscale_mad_impl_auto`", ".Call(f, s, 1.4826)"),
        {"rtol": 1e-14},
    ),
    "robscale's Qn": Statistic(
        native.qn,
        ("robscale::qn", "f(s)"),
        ("robscale:::`_robscale_C_qn_fast`", ".Call(f, s)"),
        {"rtol": 0.01},  # it has finite-sample factors of its own
    ),
    "mrfDepth's medcouple": Statistic(
        native.medcouple,
        ("mrfDepth::medcouple", "f(s, FALSE)"),
        (
            '{ loadNamespace("mrfDepth"); getNativeSymbolInfo("medcoupleC", "mrfDepth") }',
            ".C(f, s, length(s), 0, 0L)[[3]]",
        ),
        {"atol": 0.01},  # it does not average two middle scores
    ),
}


@pytest.mark.parametrize("interface", ["function", "kernel"])
@pytest.mark.parametrize("n", ROWS)
@pytest.mark.parametrize("peer", STATISTICS)
def test_statistic(peer, n, interface, benchmark, capsys, one_thread_r):
    statistic = STATISTICS[peer]
    samples = [table[:, 0].copy() for table in samples_of(n, 1, CELLS_PER_ROUND // 5)]
    if interface == "kernel":
        samples = samples[:1] * len(samples)
    ours, theirs = race(
        benchmark,
        capsys,
        f"{peer} as a {interface}, {n:,} values",
        lambda: loop_in_python(statistic.ours, samples),
        lambda: loop_in_r(one_thread_r, *getattr(statistic, interface), samples),
        goal=2,
    )
    np.testing.assert_allclose(ours, theirs, **statistic.tolerance)


def test_cov_mcd(benchmark, capsys, one_thread_r):
    samples = samples_of(45_000, 6)
    ours, theirs = race(
        benchmark,
        capsys,
        "covMcd, 45,000 x 6",
        lambda: loop_in_python(lambda x: native.mcd(x, seed=1).location[0], samples),
        lambda: loop_in_r(one_thread_r, "robustbase::covMcd", "{ set.seed(1); f(s)$center[[1]] }", samples),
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
