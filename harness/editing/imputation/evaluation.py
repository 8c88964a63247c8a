"""The hold-out experiment of Wada, Kawano and Tsubaki (2020), repeated: does barring outliers as donors help?"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from msgspec import Struct

from harness._support.progress import progress
from harness.editing.imputation.donors import clean, possible_donors, scaled_donors
from harness.editing.recipe import Recipe
from harness.editing.screening import screen
from harness.editing.survey import Survey
from harness.errors import UsageError
from native.methods.hotdeck import nearest_donors
from native.methods.transforms import TRANSFORMS
from native.numerics.arrays import Floats
from native.rstream import seeded_stream, uniforms

HELD_OUT = 0.2
LEVELS = (0.9, 0.99, 0.999, 0.9999, 0.999999)
CLASS_SIZES = (25, 50, 100, 250, 1_000, 5_000)
_LEAST_RECORDS = 20
_RESAMPLES = 1_000
_INTERVAL = (0.025, 0.975)


class Estimate(Struct, frozen=True):
    ratio: float
    interval: tuple[float, float]
    single_splits: tuple[float, float]


class Outcome(Struct, frozen=True, kw_only=True):
    """What one setting gives over all splits. Without `overall` there is no ratio at all."""

    setting: str | int | float
    barred: float
    screened: float
    by_item: list[Estimate | None]
    overall: Estimate | None = None
    against_whole_pool: Estimate | None = None
    totals: Estimate | None = None
    uncleaned_totals: Estimate | None = None


class Evaluation(Struct, frozen=True, kw_only=True):
    splits: int
    records: int
    items: list[str]
    chosen: list[Outcome]
    class_size: list[Outcome]
    level: list[Outcome]
    transform: list[Outcome]


@dataclass(frozen=True)
class _Trial:
    """One split under one setting. Errors are sums of |imputed − true|, one per item."""

    barred: float  # share of the donors
    screened: float
    cleaned: Floats
    uncleaned: Floats
    whole_pool: Floats  # for the same recipients, from every donor, uncleaned
    imputed_total: Floats  # with cleaning
    uncleaned_total: Floats
    true_total: Floats


def evaluate(survey: Survey, match: int, recipe: Recipe, splits: int | None) -> Evaluation:
    """Ratios of the error with cleaning to that without. Every setting meets the same splits."""
    complete = survey.part(np.flatnonzero(possible_donors(survey, match)))
    if len(complete) < _LEAST_RECORDS:
        raise UsageError(
            f"--evaluate needs {_LEAST_RECORDS} complete records that could be donors, and there are "
            f"{len(complete)}.",
            "Use fewer columns.",
        )
    splits = splits or (100 if len(complete) <= 5_000 else 20)
    largest = (1 - HELD_OUT) * max(map(len, complete.members))
    questions: dict[str, dict[str | float, tuple[Recipe, int | None]]] = {
        "chosen": {recipe.title: (recipe, None)},
        "class_size": {size: (recipe, size) for size in CLASS_SIZES if size <= largest},
        "level": {level: (replace(recipe, level=level), None) for level in LEVELS if recipe.detector.level},
        "transform": {name: (replace(recipe, transform=name), None) for name in TRANSFORMS},
    }
    trials: dict[tuple[Recipe, int | None], list[_Trial]] = {
        setting: [] for answers in questions.values() for setting in answers.values()
    }
    stream = seeded_stream(recipe.seed)
    with progress(splits, even_steps=True) as shown:
        shown.working_on("hold-out splits")
        for _ in range(splits):
            order = np.argsort(uniforms(stream, len(complete)), kind="stable")
            held, kept = (complete.part(rows) for rows in np.split(order, [round(HELD_OUT * len(order))]))
            for (chosen, size), found in trials.items():
                found.append(_trial(held, kept, match, chosen, size))
            shown.advance()

    draws = (uniforms(stream, _RESAMPLES * splits) * splits).astype(np.int64).reshape(_RESAMPLES, splits)
    resamples = np.array([np.bincount(drawn, minlength=splits) for drawn in draws], dtype=np.float64)
    items = [column for column in range(len(survey.names)) if column != match]
    outcomes = {
        question: [_ratios(label, trials[setting], items, resamples) for label, setting in answers.items()]
        for question, answers in questions.items()
    }
    names = [survey.names[column] for column in items]
    return Evaluation(splits=splits, records=len(complete), items=names, **outcomes)


def _trial(held: Survey, kept: Survey, match: int, recipe: Recipe, size: int | None) -> _Trial:
    """Outliers are sought among the donors alone. With `size`, each class that has so many keeps just those."""
    pool = kept
    if size is not None:
        large = [members[:size] for members in kept.members if len(members) >= size]
        pool = kept.part(np.concatenate(large)) if large else kept.part(np.arange(1))
    cleaning = clean(pool, screen(pool, recipe))
    sums = np.zeros((6, len(held.names)))
    for recipients, donors, everyone in zip(held.members, pool.members, kept.members, strict=True):
        cleaned = donors[~cleaning.flagged[donors]]
        if len(recipients) and len(cleaned) and len(donors) >= (size or 0):
            true = held.values[recipients]
            imputed = [_imputed(true, pool.values[rows], match) for rows in (cleaned, donors)]
            imputed.append(_imputed(true, kept.values[everyone], match) if size else imputed[1])
            sums += np.sum([*np.abs(imputed - true), *imputed[:2], true], axis=1)
    return _Trial(float(cleaning.flagged.mean()), float(cleaning.judged.mean()), *sums)


def _imputed(true: Floats, donors: Floats, match: int) -> Floats:
    return scaled_donors(
        donors, nearest_donors(donors[:, match], true[:, match])[:, 0], true[:, match], match
    )


def _ratios(setting: str | float, trials: Sequence[_Trial], items: list[int], resamples: Floats) -> Outcome:
    screened = float(np.mean([trial.screened for trial in trials]))
    cleaned, uncleaned, whole_pool, imputed, imputed_uncleaned, true = (
        np.array([getattr(trial, name)[items] for trial in trials])
        for name in ("cleaned", "uncleaned", "whole_pool", "imputed_total", "uncleaned_total", "true_total")
    )
    barred = float(np.mean([trial.barred for trial in trials]))
    # Where the detector judged few donors, a ratio near 1 would say nothing about cleaning.
    if screened < 0.5 or not uncleaned.any():
        return Outcome(setting=setting, barred=barred, screened=screened, by_item=[None] * len(items))
    return Outcome(
        setting=setting,
        barred=barred,
        screened=screened,
        overall=_estimate(cleaned, uncleaned, resamples),
        by_item=[_estimate(cleaned[:, [j]], uncleaned[:, [j]], resamples) for j in range(len(items))],
        against_whole_pool=_estimate(cleaned, whole_pool, resamples),
        totals=_estimate(imputed, true, resamples),
        uncleaned_totals=_estimate(imputed_uncleaned, true, resamples),
    )


def _estimate(errors: Floats, baseline: Floats, resamples: Floats) -> Estimate | None:
    """The mean over items of errors / baseline, both (splits, items), and how it varies."""

    def ratio(top: Floats, bottom: Floats) -> Floats:
        defined = bottom > 0
        shares = np.divide(top, bottom, out=np.zeros(top.shape), where=defined)
        counts = np.atleast_1d(defined.sum(axis=-1))
        found: Floats = np.atleast_1d(shares.sum(axis=-1))[counts > 0] / counts[counts > 0]
        return found

    if not (baseline.sum(axis=0) > 0).any():
        return None
    return Estimate(
        float(ratio(errors.sum(axis=0), baseline.sum(axis=0))[0]),
        _span(ratio(resamples @ errors, resamples @ baseline)),
        _span(ratio(errors, baseline)),
    )


def _span(ratios: Floats) -> tuple[float, float]:
    low, high = np.quantile(ratios, _INTERVAL).tolist()
    return low, high


def conclusions(evaluation: Evaluation) -> list[str]:
    """The result, and an answer to each of the paper's open questions."""
    chosen = evaluation.chosen[0]
    if chosen.overall is None:
        result = (
            "Cleaning could not be evaluated: too few donors were screened, or imputation makes no error."
        )
    else:
        result = (
            f"Over {evaluation.splits:,} hold-out splits, barring outliers as donors "
            f"{_effect(chosen.overall)}: the error ratio is {_with_interval(chosen.overall)}."
        )
    if chosen.totals and chosen.uncleaned_totals:
        result += (
            f" Imputed totals are {chosen.totals.ratio:.0%} of the true ones with cleaning, and "
            f"{chosen.uncleaned_totals.ratio:.0%} without."
        )
    answers = (_on_settings("Threshold", evaluation.level), _on_settings("Transform", evaluation.transform))
    return [result, _on_class_size(evaluation.class_size), *filter(None, answers)]


def _on_class_size(outcomes: Sequence[Outcome]) -> str:
    sizes = {outcome.setting: outcome.overall for outcome in outcomes if outcome.overall}
    if not sizes:
        return f"Class size: no class could be screened at the sizes tried, from {CLASS_SIZES[0]} donors up."
    effects = ", ".join(f"{size:,} donors {overall.ratio:.0%}" for size, overall in sizes.items())
    helped = ", ".join(f"{size:,}" for size, overall in sizes.items() if overall.interval[1] < 1)
    return f"Class size: cleaning clearly helps {f'with {helped} donors' if helped else 'at no size'} ({effects})."


def _on_settings(title: str, outcomes: Sequence[Outcome]) -> str:
    rated = [(outcome, outcome.overall) for outcome in outcomes if outcome.overall]
    if not rated:
        return ""
    best, lowest = min(rated, key=lambda pair: pair[1].ratio)
    close = [
        str(outcome.setting)
        for outcome, overall in rated
        if outcome is not best and overall.interval[0] <= lowest.interval[1]
    ]
    said = (
        f"{title}: the lowest ratio is {_with_interval(lowest)}, with {best.setting}"
        + f", which bars {best.barred:.0%} of the donors"
        + (f" and imputes {best.totals.ratio:.0%} of the true totals" if best.totals else "")
        + f"; not clearly worse: {', '.join(close)}" * bool(close)
        + "."
    )
    if totals := [(one.totals.ratio, one.setting, overall) for one, overall in rated if one.totals]:
        share, setting, overall = min(totals, key=lambda found: abs(found[0] - 1))
        said += (
            f" Totals come nearest the truth ({share:.0%}) with {setting}, at a ratio of {overall.ratio:.1%}."
        )
    return said


def _effect(estimate: Estimate) -> str:
    low, high = estimate.interval
    return "lowers the error" if high < 1 else "raises the error" if low > 1 else "makes no clear difference"


def _with_interval(estimate: Estimate) -> str:
    return f"{estimate.ratio:.1%} (95% interval {estimate.interval[0]:.1%} to {estimate.interval[1]:.1%})"
