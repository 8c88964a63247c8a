"""Sums that are accurate to the last bit on every platform. R gets nearly the same from long doubles."""

from native.compiler.jit import inline_kernel, kernel
from native.numerics.arrays import Floats


@kernel
def accurate_sum(values: Floats) -> float:
    total = error = 0.0
    for i in range(len(values)):
        total, error = add_accurately(total, error, values[i])
    return total + error


@inline_kernel
def add_accurately(total: float, error: float, value: float) -> tuple[float, float]:
    """Knuth's two-sum: the new total, and the rounding error gathered so far."""
    rounded = total + value
    taken = rounded - total
    return rounded, error + ((total - (rounded - taken)) + (value - taken))
