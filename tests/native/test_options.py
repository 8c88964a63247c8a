"""Every option of every declared detector changes what it should, and the registry tells the truth."""

import dataclasses
import inspect
from typing import Literal, NamedTuple, get_args, get_origin

import numpy as np
import pytest

import native
from harness.detectors import DETECTORS

N = 200
WEIGHTS = 1.0 + np.arange(N) % 7


class Effect(NamedTuple):
    value: object
    moves: str  # a field of the result
    keeps: str = "scored"
    given: tuple = ()  # other options, without which it has no effect


LEVEL = Effect(0.8, "outliers", keeps="squared_distances")
# An option that is not listed is tried at values near its default, and must move some field.
EFFECTS = {
    "msd": {
        "seed": Effect(2, "initial_weights", "cutoff"),
        "bases": Effect(3, "initial_weights", "cutoff"),
        "weighting": Effect("CAN", "initial_weights", "cutoff"),
        "level": LEVEL,
        "variant": Effect("msd", "scatter", "initial_weights"),
        "signs": Effect([1, -1, 1, 1], "scatter", "initial_scatter", (("variant", "msd"),)),
    },
    "bacon": {
        "weights": Effect(WEIGHTS, "location"),
        "version": Effect(1, "squared_distances"),
        "alpha": Effect(0.2, "outliers"),
        "start_factor": Effect(45, "rounds"),
        "better_estimation": Effect(True, "scatter", "outliers"),
        "variant": Effect("modi", "cutoff", given=(("weights", WEIGHTS),)),
    },
    "mcd": {
        "seed": Effect(2, "best", "cutoff", (("starts", 2),)),
        "alpha": Effect(0.75, "h", "cutoff"),
        "starts": Effect(1, "best", "h"),
        "level": LEVEL,
        "correction": Effect(False, "raw_scatter", "best"),
        "variant": Effect("robustbase-0.95", "scatter", "location"),
    },
    "nnve": {
        "k": Effect(5, "initial_scatter", "cutoff"),
        "pnoise": Effect(0.01, "path", "initial_scatter"),
        "emconv": Effect(1e-8, "initial_scatter", "cutoff"),
        "bound": Effect(0.01, "passes", "initial_scatter"),
        "extension": Effect(False, "passes", "initial_scatter"),
        "devsm": Effect(1e-7, "passes", "initial_scatter", (("bound", 1e3),)),
        "level": LEVEL,
        "variant": Effect("covRobust", "initial_scatter", "cutoff", (("emconv", 1e-8),)),
        "signs": Effect([1, 1, 1, -1], "scatter", "initial_scatter"),
    },
    "trc": {
        "overlap": Effect(190, "correlations", "scales"),
        "gamma": Effect(0.95, "scatter", "correlations"),
    },
    "mrcd": {
        "rho": Effect(0.5, "scatter", "h"),
        "max_condition": Effect(1.1, "rho", "h"),
        "target": Effect("equicorrelation", "scatter", "h", (("rho", 0.5),)),
        "starts": Effect([np.arange(N) < N // 2], "best", "h"),
    },
    "ddc": {"least_correlation": Effect(0.01, "predicted", "correlations")},
    "cell_mcd": {"alpha": Effect(1.0, "cell_outliers")},
    "boxplot": {"k": Effect(0.5, "outliers", "scale"), "quartiles": Effect("type7", "quartiles", "cutoff")},
    "grubbs": {
        "alpha": Effect(0.2, "cutoff", "p_values"),
        "side": Effect("low", "squared_distances", "location"),
        "repeat": Effect(True, "outliers"),
    },
}
# These change no result. The method's own tests show what they do.
UNSEEN = {"max_work", "progress"}
# These act only on tied, collinear, sparse or long columns, which the method's own tests supply.
ON_OTHER_DATA = {
    "trc": {"fallback_quantile", "signs"},
    "ddc": {"seed", "variant"},
    "cell_mcd": {"seed", "least_eigenvalue"},
}


def keywords(detector):
    parameters = inspect.signature(getattr(native, detector.function), eval_str=True).parameters
    return {name: one for name, one in parameters.items() if one.kind is one.KEYWORD_ONLY}


def fitter(detector):
    rng = np.random.default_rng(3)
    x = rng.standard_t(4, (N, 4 if detector.multivariate else 1))
    x[:6] += 12
    if detector.takes_gaps:
        x[::9, -1] = np.nan
    return lambda **options: getattr(native, detector.function)(x, **detector.options, **options)


def choices(annotation):
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [choice for part in get_args(annotation) for choice in choices(part)]


def other_values(parameter):
    default = parameter.default
    if parameter.name == "weights":
        return [WEIGHTS]
    if isinstance(default, bool):
        return [not default]
    if isinstance(default, int | float):
        return [type(default)(value) for value in (default * 0.9, default * 1.5, default + 1, default / 100)]
    return [choice for choice in choices(parameter.annotation) if choice != default]


def differ(first, second, field):
    return not np.array_equal(*(np.nan_to_num(getattr(fit, field)) for fit in (first, second)))


@pytest.mark.parametrize(
    ("detector", "name"),
    [
        pytest.param(detector, name, id=f"{detector.name}, {name}")
        for detector in DETECTORS.values()
        for name in keywords(detector)
        if name not in UNSEEN | ON_OTHER_DATA.get(detector.function, set()) and name not in detector.options
    ],
)
def test_an_option_changes_what_it_should(detector, name):
    fit = fitter(detector)
    if effect := EFFECTS.get(detector.function, {}).get(name):
        before, after = fit(**dict(effect.given)), fit(**dict(effect.given), **{name: effect.value})
        assert differ(before, after, effect.moves) and not differ(before, after, effect.keeps)
        assert before.settings != after.settings
        return
    before = fit()
    fields = [field.name for field in dataclasses.fields(before) if field.name not in ("settings", "notes")]
    for value in other_values(keywords(detector)[name]):
        try:
            after = fit(**{name: value})
        except native.SettingError:
            continue
        if any(differ(before, after, field) for field in fields):
            return
    pytest.fail(f"No value of {name} moved the result. If it needs a certain one, list it in EFFECTS.")


@pytest.mark.parametrize("detector", DETECTORS.values(), ids=DETECTORS)
def test_the_declaration_is_true(detector):
    fit, options = fitter(detector), keywords(detector)
    assert detector.takes_weights == ("weights" in options) and detector.takes_seed == ("seed" in options)
    assert fit().scored.all()
    assert fit(**detector.settings(level=detector.level)).cutoff == fit().cutoff
    assert detector.level is None or fit(**detector.settings(level=0.8)).cutoff < fit().cutoff
