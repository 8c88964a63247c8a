"""The weight of the target that brings a covariance's condition number down to a bound."""

import math
import sys
from collections.abc import Callable

_RRCOV_RANGE = 1e-5, 0.99
# The condition number falls as the weight grows, so only these ends of rrcov's grid can be its best.
_RRCOV_GRID = 1e-6, 0.001, 0.99, 0.999999
_UNIROOT_TOLERANCE = 2.0**-13


def exact_weight(least: float, greatest: float, bound: float) -> float:
    """`least` and `greatest` are the covariance's extreme eigenvalues."""
    excess = max(greatest - bound * least, 0.0)
    return excess / (excess + bound - 1)


def rrcov_weight(least: float, greatest: float, bound: float) -> float:
    """The same to four decimals, as rrcov's search finds it. Out of its range it takes the best of a grid."""

    def excess(rho: float) -> float:
        return (rho + (1 - rho) * greatest) / (rho + (1 - rho) * least) - bound

    low, high = _RRCOV_RANGE
    if excess(low) * excess(high) <= 0:
        return _brent_zero(excess, low, high)
    return min(_RRCOV_GRID, key=lambda rho: abs(excess(rho)))


def _brent_zero(f: Callable[[float], float], a: float, b: float) -> float:
    """Brent's (1973) zero finder. scipy's takes other steps than R's, and so stops at another point.

    b is the best guess so far, a the one before it, and the zero lies between b and c.
    """
    fa, fb = f(a), f(b)
    c, fc = a, fa
    while True:
        last_step = b - a
        if abs(fc) < abs(fb):
            a, b, c, fa, fb, fc = b, c, b, fb, fc, fb
        tolerance = 2 * sys.float_info.epsilon * abs(b) + _UNIROOT_TOLERANCE / 2
        step = (c - b) / 2
        if abs(step) <= tolerance or fb == 0:
            return b
        if abs(last_step) >= tolerance and abs(fa) > abs(fb):
            if a == c:
                trial = -fb * (b - a) / (fb - fa)
            else:
                q, r, s = fa / fc, fb / fc, fb / fa
                trial = -s * ((c - b) * q * (q - r) - (b - a) * (r - 1)) / ((q - 1) * (r - 1) * (s - 1))
            if trial * step >= 0 and abs(trial) < min(1.5 * abs(step) - tolerance / 2, abs(last_step) / 2):
                step = trial
        a, fa = b, fb
        b += math.copysign(max(abs(step), tolerance), step)
        fb = f(b)
        if fb * fc > 0:
            c, fc = a, fa
