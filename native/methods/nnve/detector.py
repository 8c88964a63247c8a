"""NNVE in the order of the paper: clean, then move artificial noise outwards until the variances settle."""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from native.errors import FailedFitError, InputError, NonFiniteError, TooFewRowsError, TooMuchWorkError
from native.methods.nnve.cleaning import METHOD, Cleaning, clean
from native.methods.nnve.directions import Path, choose_directions
from native.methods.nnve.neighbours import PointSet, Shell
from native.numerics.arrays import Booleans, Floats
from native.numerics.eigen import read_signs
from native.numerics.mahalanobis import (
    chi2_quantile,
    f_rule_cutoff,
    fill_distances,
    singular_error,
    whiten_if_regular,
)
from native.numerics.medians import MAD_FACTOR, medians_and_deviations
from native.numerics.sample import LARGEST_VALUE, Sample, read_sample
from native.numerics.settings import require_between, require_choice, require_whole
from native.result import Detection

MOST_PASSES = 10_000
MOST_STORED_DISTANCES = 250_000_000
_STAGES = 6
_EMCONV_IN_R = 0.001


@dataclass(frozen=True, kw_only=True, eq=False)
class NnveResult(Detection):
    """`outliers` follow the F rule on the distances; `classification` is the method's own verdict."""

    signal_probability: Floats  # (n,), NaN where a row was not scored
    classification: Booleans  # (n,), True for signal, False for noise and where a row was not scored
    initial_location: Floats  # (p,), from cleaning the data alone
    initial_scatter: Floats  # (p, p)
    initial_signal_probability: Floats  # (n,)
    passes: int  # cleaning passes with artificial points
    path: Path  # "arc" if some artificial points lay between two principal axes


def nnve(
    X: ArrayLike,
    *,
    k: int = 12,
    pnoise: float = 0.05,
    emconv: float = 0.001,
    bound: float = 1.5,
    extension: bool = True,
    devsm: float = 0.01,
    level: float = 0.999,
    variant: str | None = None,
    signs: ArrayLike | None = None,
) -> NnveResult:
    """Flag the outliers of `X` (n, p) by NNVE. Rows with a missing cell (NaN) are not scored.

    Args:
        k: the neighbour whose distance measures density.
        pnoise: the largest number of artificial points, as a share of n.
        emconv: relative change at which EM stops.
        bound: stop before any variance reaches 1 + `bound` times its initial value.
        extension: go on past the sixth pass until the variances settle.
        devsm: the change in the variances that counts as settled.
        level: the F quantile beyond which a row is flagged.
        variant: "covRobust" reproduces `covRobust::cov.nnve`.
        signs: (p,) values of ±1 that multiply the principal axes, by decreasing eigenvalue.
    """
    require_choice("variant", variant, (None, "covRobust"))
    require_choice("extension", extension, (False, True))
    k = require_whole("k", k, 1)
    pnoise = require_between("pnoise", pnoise, 0, 1, closed=True)
    emconv = require_between("emconv", emconv, 0, math.inf)
    bound = require_between("bound", bound, 0, math.inf)
    devsm = require_between("devsm", devsm, 0, math.inf)
    level = require_between("level", level, 0, 1)
    like_r = variant == "covRobust"
    if like_r:
        emconv = _EMCONV_IN_R

    sample = read_sample(X)
    p, n = sample.columns.shape
    # Among k + 1 rows, an outlier is the k-th neighbour of all the others, and so hides.
    sample.require_rows(max(k if like_r else k + 1, p) + 1, f"{METHOD} with k={k}")
    if n * k > MOST_STORED_DISTANCES:
        raise TooMuchWorkError(
            f"{METHOD} would hold {n * k:,} distances ({n:,} rows times k={k}), past its limit of "
            f"{MOST_STORED_DISTANCES:,}.",
            "Lower k.",
        )
    signs = read_signs(signs, p)

    # All passes work about the medians: far from zero, the artificial points would be rounded coarsely.
    centred, medians, mads = _centre(sample)
    data = PointSet(centred / mads[:, None], k)
    kth_squares = data.kth_squares(like_r)
    initial = clean(sample, centred, kth_squares, k, emconv, np.zeros(p))
    if not all(variance > 0 for variance in initial.variances):
        raise _rank_failure(sample, initial)
    directions, path = choose_directions(centred, kth_squares, initial, pnoise, signs)

    final, passes = initial, 0
    # Ties among the most remote rows can leave no direction at all.
    if directions.size:
        centre = initial.location
        shell = Shell(data, centre / mads, -directions / mads[:, None], np.sqrt(initial.variances) / mads)
        augmented = np.concatenate([centred, directions], axis=1)
        artificial, origin = augmented[:, n:], centre[:, None]

        def clean_at(radius: float) -> Cleaning:
            np.subtract(origin, radius * directions, out=artificial)
            return clean(sample, augmented, shell.kth_squares(radius, like_r), k, emconv, centre)

        final, passes = _move_outwards(clean_at, initial, bound, extension, devsm)

    whitener, distances = np.empty((p, p)), np.empty(n)
    if not whiten_if_regular(final.scatter, whitener):
        raise _rank_failure(sample, final)
    fill_distances(centred, final.location, whitener, distances)
    cutoff = f_rule_cutoff(level, n, p)
    outliers, probability = ~(distances <= cutoff), final.probability[:n]
    signal = probability > 0.5
    return NnveResult(
        location=final.location + medians,
        scatter=final.scatter,
        squared_distances=sample.per_input_row(distances),
        cutoff=cutoff,
        outliers=sample.per_input_row(outliers, False),
        scored=sample.used,
        signal_probability=sample.per_input_row(probability),
        classification=sample.per_input_row(signal, False),
        initial_location=initial.location + medians,
        initial_scatter=initial.scatter,
        initial_signal_probability=sample.per_input_row(initial.probability),
        passes=passes,
        path=path,
        settings={
            "k": k,
            "pnoise": pnoise,
            "emconv": emconv,
            "bound": bound,
            "extension": bool(extension),
            "devsm": devsm,
            "level": level,
            "variant": variant,
            "signs": signs,
        },
        notes=_notes(int(np.count_nonzero(outliers)), int(np.count_nonzero(signal)), n, p),
    )


def _centre(sample: Sample) -> tuple[Floats, Floats, Floats]:
    """The columns less their medians, then the medians and the MADs."""
    ordered = np.sort(sample.columns)
    medians, deviations = medians_and_deviations(ordered)
    mads, largest = MAD_FACTOR * deviations, np.maximum(medians - ordered[:, 0], ordered[:, -1] - medians)
    if not mads.all():
        raise sample.tied_column_error(int(mads.argmin()), METHOD)
    if (extreme := mads * LARGEST_VALUE < np.maximum(largest, 1.0)).any():
        column = int(extreme.argmax())
        raise NonFiniteError(
            f"{METHOD} cannot compute with {sample.column_name(column)}: its MAD is too small, "
            "in itself or beside its largest value.",
            "Rescale the column, or correct that value.",
            column=column,
        )
    return sample.columns - medians[:, None], medians, mads


def _move_outwards(
    clean_at: Callable[[float], Cleaning], initial: Cleaning, bound: float, extension: bool, devsm: float
) -> tuple[Cleaning, int]:
    """The pass to report, and how many were run."""
    p = len(initial.variances)
    first = chi2_quantile(0.99, p)
    spacing = (chi2_quantile(0.9999, p) - first) / (_STAGES - 1)
    ceilings = [(1 + bound) * variance for variance in initial.variances]
    previous, watched = initial, initial.variances
    for passes in range(1, MOST_PASSES + 1):
        current = clean_at(math.sqrt(first + (passes - 1) * spacing))
        if passes <= _STAGES:
            moved, settled = current.variances, passes == _STAGES and not extension
        else:
            # In the extension the variances are followed at half their pace.
            steps = [(new - old) / 2 for new, old in zip(current.variances, previous.variances, strict=True)]
            moved = [value + step for value, step in zip(watched, steps, strict=True)]
            settled = all(abs(s) <= devsm * (1 + abs(value)) for value, s in zip(watched, steps, strict=True))
        if any(map(operator.ge, moved, ceilings)):
            return previous, passes
        if settled:
            return current, passes
        previous, watched = current, moved
    raise FailedFitError(
        f"{METHOD}'s variances had not settled after {MOST_PASSES} passes.",
        "Raise devsm, or set extension=False.",
    )


def _rank_failure(sample: Sample, fit: Cleaning) -> InputError:
    p, n = sample.columns.shape
    if (signal := np.count_nonzero(fit.probability[:n] > 0.5)) <= p:
        return TooFewRowsError(
            f"{METHOD} takes only {signal} of the {n} rows for signal, too few for {p} columns.",
            "Add rows, use fewer columns or try another k.",
        )
    return singular_error(sample, fit.scatter, METHOD)


def _notes(flagged: int, signal: int, n: int, p: int) -> tuple[str, ...]:
    if signal <= p:
        return (f"Only {signal} rows count as signal, too few to determine the scatter of {p} columns.",)
    if 2 * flagged <= n:
        return ()
    return (
        f"More than half of the scored rows are flagged ({flagged} of {n}): the signal may be one dense "
        "cluster, or repeated rows. Try a larger k.",
    )
