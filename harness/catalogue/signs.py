"""MSD and NNVE as R would run them if LAPACK had given their eigenvectors other signs."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import product

import numpy as np

import native
from harness.catalogue.pair import Settings
from native.methods.msd.fit import flags_by_signs
from native.numerics.arrays import Booleans, Floats
from rbridge.outcome import Answer

MOST_AXES = 12  # past which only a sample of MSD's 2^(p - 1) choices is tried


def msd_flags(x: Floats, settings: Settings, answer: Answer) -> Iterator[Booleans]:
    """Turning every vector round changes nothing, so the first keeps its sign."""
    p = x.shape[1]
    if p <= MOST_AXES:
        choices = np.array([(1, *rest) for rest in product((1, -1), repeat=p - 1)])
    else:
        choices = np.random.default_rng(0).choice((1, -1), (2 ** (MOST_AXES - 1), p))
    return flags_by_signs(
        x,
        choices,
        initial_weights=answer["initial_weights"],
        weighting=settings.get("weighting", "EUR"),
        cutoff=float(answer["cutoff"][0]),
    )


def nnve_flags(x: Floats, settings: Settings, answer: Answer) -> Iterator[Booleans]:
    """Only two neighbouring axes count, and these three choices give any such two their other signs."""
    alternating = (-1) ** np.arange(x.shape[1])
    for signs in (alternating, -alternating, -np.abs(alternating)):
        with suppress(native.InputError):
            yield native.nnve(x, **settings, signs=signs).outliers
