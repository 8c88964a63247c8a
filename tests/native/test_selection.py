"""Order statistics by filtering, against a sort."""

import numpy as np
import pytest

from native.numerics.selection import FEW, ranked

SHAPES = {
    "normal": lambda z: z,
    "sorted": np.sort,
    "two values": np.sign,
    "constant": np.zeros_like,
    "mostly tied": lambda z: np.where(z > 1, z, 0.0),
    "long tail": lambda z: np.exp(100 * z),
    "periodic": lambda z: np.arange(len(z)) % 16.0,
    "the widest range": lambda z: np.tanh(z) * 1.7e308,
    "infinite": lambda z: np.where(np.abs(z) > 0.8, z * np.inf, z),
    "gaps": lambda z: np.where(z > 0, np.nan, z),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("n", [1, 2, 15, 17, 32, 33, 100, 256, 5001])
def test_every_rank_matches_a_sort_whatever_the_guess(shape, n):
    values = SHAPES[shape](np.random.default_rng(n).normal(size=n))
    ordered, scratch = np.sort(values), np.empty((2, n + FEW))
    for rank in {*range(0, n, n // 100 + 1), n - 1}:
        for guess in (-np.inf, np.inf), (-0.1, 0.1), (5.0, 5.0):
            found, following = ranked(values, n, rank, np.nan, *guess, *scratch)
            np.testing.assert_equal(found, ordered[rank])
            if rank + 1 < n and not np.isnan(ordered[rank + 1]):
                assert following == ordered[rank + 1]
