"""Each detector beside its floor, the work that no version of the method can avoid: `make benchmarks`.

Both run on one thread, and the floors use the detectors' own kernels.
"""

import numpy as np
import pytest

import native
from harness.catalogue.data.synthetic import contaminated_table
from native.compiler.jit import fast_kernel, kernel
from native.compiler.lanes import LANES, TILE, aligned_zeros
from native.methods.mcd import nearest, search, steps, terms
from native.methods.mcd.candidates import REGULAR
from native.methods.mcd.moments import lay_out, new_batch
from native.methods.msd.bases import default_basis_count, project
from native.methods.msd.pursuit import Pursuit
from native.methods.nnve.neighbours import PointSet

SIZES = [(100, 10), (390, 6), (45_000, 6)]


def msd_floor(x, monkeypatch):
    """The projections of every row on every basis."""
    p = x.shape[1]
    table = Pursuit(x.T.copy(), canadian=False).table
    return lambda: project_all(table, p, default_basis_count(p))


@kernel
def project_all(table, p, bases):
    basis, projections = aligned_zeros(p * p * LANES), aligned_zeros(len(table)).reshape(p, -1)
    for number in range(bases):
        basis[0], first = number, np.int64(0)
        project(table, basis, (first, p), first, projections.shape[1], projections)
    return projections


def bacon_floor(x, monkeypatch):
    """One pass over the data for each round."""
    values, rounds = x.ravel().copy(), native.bacon(x, variant="wbacon").rounds
    return lambda: [add_up(values) for _ in range(rounds)]


@fast_kernel
def add_up(values):
    total = 0.0
    for i in range(len(values)):
        total += values[i]
    return total


def mcd_floor(x, monkeypatch):
    """The distances that the search evaluates: two sets for each candidate, and one for each final step."""
    p, by_table, directly = x.shape[1], [], []
    take_two_steps, list_nearest = search.take_two_steps, steps.list_nearest

    def count_candidates(rows, columns, h, candidates):
        by_table.append(2 * np.count_nonzero(candidates.states == REGULAR) * len(rows))
        take_two_steps(rows, columns, h, candidates)

    def count_step(columns, n, *others):
        directly.append(n)
        list_nearest(columns, n, *others)

    with monkeypatch.context() as patch:
        patch.setattr(search, "take_two_steps", count_candidates)
        patch.setattr(search, "concentrate", steps.concentrate.py_func)
        patch.setattr(steps, "list_nearest", count_step)
        native.mcd(x)
    rows, columns = lay_out(x[: 3 * TILE].T.copy(), np.zeros(p), np.ones(p))
    table = terms.tabulate_terms(rows, p)
    return lambda: measure(columns, table, sum(by_table), sum(directly))


@kernel
def measure(columns, table, by_table, directly):
    p, n = columns.shape
    batch, distances = new_batch(p), aligned_zeros(n * LANES)
    for _ in range(round(by_table / len(distances))):
        terms._weigh_terms(table, batch.totals, distances)
    for _ in range(round(directly / n)):
        nearest._fill_distances(columns, batch.fits, batch.inverses, 0, batch.centred, distances)
    return distances


def nnve_floor(x, monkeypatch):
    """One search for every row's 12 neighbours."""
    columns = x.T.copy()
    return lambda: PointSet(columns, 12)


METHODS = {
    "msd": (native.msd, msd_floor),
    "bacon": (lambda x: native.bacon(x, variant="wbacon"), bacon_floor),
    "mcd": (native.mcd, mcd_floor),
    "nnve": (native.nnve, nnve_floor),
}


@pytest.mark.parametrize("side", ["detector", "floor"])
@pytest.mark.parametrize(("n", "p"), SIZES)
@pytest.mark.parametrize("method", METHODS)
def test_against_the_floor(benchmark, monkeypatch, method, n, p, side):
    x, (detector, floor) = contaminated_table(n, p), METHODS[method]
    benchmark.group = f"{method} and its floor on {n:,} x {p}"
    with native.thread_limit(1):
        assert detector(x).outliers[6::20].mean() > 0.9
        work = floor(x, monkeypatch) if side == "floor" else lambda: detector(x)
        work()
        benchmark(work)
