"""Puts a name to a constant: a divisor, a consistency factor, a small-sample factor, or a product of them."""

import math
from collections.abc import Iterable
from contextlib import suppress
from itertools import product

import native
from harness.validation.diagnosis.matching import MATCH
from native.numerics.medians import MAD_FACTOR

type Term = tuple[float, str]


def name_factor(value: float, n: int, p: int, counts: Iterable[int]) -> str:
    """The simplest known product that equals `value`, or "". `counts` are the likely sizes of subsets."""
    if math.isclose(value, 1, rel_tol=MATCH):
        return "no factor"
    sizes = {m for m in (n, *counts) if 1 < m <= n}
    if (
        math.isfinite(implied := max(value, 1 / value) / (max(value, 1 / value) - 1))
        and 1 < round(implied) <= n
    ):
        sizes.add(round(implied))
    divisors = [((m - 1) / m, f"the divisor {m} for {m} − 1") for m in sizes]
    divisors += [(m / (m - 1), f"the divisor {m} − 1 for {m}") for m in sizes]
    consistency = [(native.consistency_factor(p, 0.975), "the consistency factor at 0.975")]
    consistency += [
        (native.consistency_factor(p, m / n), f"the consistency factor for {m} of {n} rows")
        for m in sizes - {n}
    ]
    consistency += [
        (MAD_FACTOR, f"the MAD's consistency factor {MAD_FACTOR}"),
        (MAD_FACTOR**2, "the MAD's consistency factor, squared"),
    ]
    small = []
    for stage in ("raw", "reweighted"):
        with suppress(native.InputError):
            small.append((native.small_sample_factor(stage, n, p, 0.5), f"the {stage} small-sample factor"))

    found = []
    for choice in product([None, *divisors], [None, *_both_ways(consistency)], [None, *_both_ways(small)]):
        terms = [term for term in choice if term]
        if math.isclose(math.prod(size for size, _ in terms), value, rel_tol=MATCH):
            found.append(terms)
    return " × ".join(f"{text} ({size:.4f})" for size, text in min(found, key=len, default=[]))


def _both_ways(terms: list[Term]) -> list[Term]:
    return terms + [(1 / size, f"1 over {text}") for size, text in terms]
