"""The gross-error model: each point is an outlier with probability epsilon."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import asdict

import native
from harness._support.progress import Progress, progress
from harness.detectors import Detector
from harness.errors import UsageError
from harness.studies.tuning.optimum import GROUPS, Goal, Scored, optimise
from harness.studies.tuning.results import Model, Tuning


def tune_models(settings: Sequence[tuple[Model, Detector]], goals: Sequence[Goal], seed: int) -> list[Tuning]:
    """Find the best threshold of each detector under its model, for each goal in turn."""
    tunings = []
    with progress(sum(model.replicates for model, _ in settings), even_steps=True) as shown:
        for model, detector in settings:
            scored, fitted = _score_model(model, detector, seed, shown)
            rng = np.random.default_rng(seed)  # anew, or a detector's errors would depend on those before it
            tunings += [
                Tuning(
                    **asdict(optimise(scored, goal, rng)),
                    title=detector.title,
                    unit=detector.threshold_unit,
                    model=model,
                    failed_fits=model.replicates - fitted,
                    unscored=fitted * model.n - len(scored.scores) or None,
                )
                for goal in goals
            ]
    return tunings


def _score_model(model: Model, detector: Detector, seed: int, shown: Progress) -> tuple[Scored, int]:
    """Draw the model's samples, and give the detector's pooled scores with the number of samples that it fitted.

    With one seed, every detector sees the same draws.
    """
    rng = np.random.default_rng(seed)
    shape = (model.replicates, model.n)
    truth = rng.random(shape) < model.epsilon
    scores, flags = np.full(shape, np.nan), np.empty(shape, dtype=np.bool_)
    fitted = 0
    for number, outlying in enumerate(truth):
        x = rng.standard_normal((model.n, model.p))
        x[outlying] *= model.sigma
        x[outlying, 0] += model.mu
        try:
            fit = detector.fit(x)
        except native.InputError:
            if not fitted and number >= min(9, model.replicates - 1):
                raise
        else:
            scores[number], flags[number] = fit.squared_distances, fit.outliers
            fitted += 1
        if number % 50 == 0:
            shown.advance(min(50, model.replicates - number))
            shown.working_on(detector.title)
    used = ~np.isnan(scores)
    if not 0 < truth[used].sum() < used.sum():
        raise UsageError(
            "The draws hold only one class of points.", "Raise --replicates, or change --epsilon."
        )
    return Scored(np.sqrt(scores[used]), truth[used], np.nonzero(used)[0] % GROUPS, flags[used]), fitted
