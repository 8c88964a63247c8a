"""Finds one variable's power: a robust start, then maximum likelihood on the central values."""

import numpy as np

from native.compiler.jit import kernel
from native.methods.power.curve import Curve, central_range, log_likelihood, misfit

POWER_RANGE = (-4.0, 6.0)
_MARGIN = 0.05  # of the range: a power nearer to an end than this makes the range grow
_MOST_WIDENINGS = 12
_TOLERANCE = 2.0**-13
_ROOT_EPSILON = 2.0**-26
_GOLDEN_CUT = (3 - 5**0.5) / 2
_WORST = float(np.finfo(np.float64).max)


@kernel
def estimate_power(curve: Curve, reach: float, steps: int) -> tuple[float, float]:
    """The starting power and the final one, which is NaN if no range holds it."""
    low, high = POWER_RANGE
    for _ in range(_MOST_WIDENINGS + 1):
        power = start = _minimise(curve, low, high, 0, 0)
        for step in range(steps):
            first, end = central_range(curve, power, step == 0, reach)
            if end - first < 2:
                return start, np.nan
            power = _minimise(curve, low, high, first, end)
        if min(power - low, high - power) > _MARGIN * (high - low):
            return start, power
        if power - low < high - power:
            low = 1 + 2 * (low - 1)
        else:
            high = 1 + 2 * (high - 1)
    return start, np.nan


@kernel
def _loss(curve: Curve, power: float, first: int, end: int) -> float:
    """The negative log-likelihood of a range of the values; for an empty range, the misfit of all."""
    return min(-log_likelihood(curve, power, first, end) if end else misfit(curve, power), _WORST)


@kernel
def _minimise(curve: Curve, low: float, high: float, first: int, end: int) -> float:
    """Brent's (1973) search. The misfit has several minima, so agreeing with R takes the same path."""
    best = second = third = low + _GOLDEN_CUT * (high - low)
    best_loss = second_loss = third_loss = _loss(curve, best, first, end)
    step = earlier_step = 0.0
    while True:
        middle, least_step = (low + high) / 2, _ROOT_EPSILON * abs(best) + _TOLERANCE / 3
        if abs(best - middle) <= 2 * least_step - (high - low) / 2:
            return best
        to_vertex = np.nan
        if abs(earlier_step) > least_step:
            near = (best - second) * (best_loss - third_loss)
            far = (best - third) * (best_loss - second_loss)
            to_vertex = ((best - third) * far - (best - second) * near) / (2 * (near - far))
        if abs(to_vertex) < abs(earlier_step) / 2 and low - best < to_vertex < high - best:
            earlier_step, step = step, to_vertex
            if min(best + step - low, high - (best + step)) < 2 * least_step:
                step = least_step if best < middle else -least_step
        else:
            earlier_step = (high if best < middle else low) - best
            step = _GOLDEN_CUT * earlier_step
        trial = best + (step if abs(step) >= least_step else least_step if step > 0 else -least_step)
        loss = _loss(curve, trial, first, end)
        if loss <= best_loss:
            low, high = (low, best) if trial < best else (best, high)
            third, second, best = second, best, trial
            third_loss, second_loss, best_loss = second_loss, best_loss, loss
            continue
        low, high = (trial, high) if trial < best else (low, trial)
        if loss <= second_loss or second == best:
            third, third_loss, second, second_loss = second, second_loss, trial, loss
        elif loss <= third_loss or third in (best, second):
            third, third_loss = trial, loss
