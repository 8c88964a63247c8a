"""Checks of the detectors' arguments."""

from collections.abc import Collection
from numbers import Real
from operator import index
from typing import Any

from native.errors import SettingError

_REMEDY = "Correct that setting."


def require_choice(name: str, value: object, choices: Collection[object]) -> None:
    if value not in choices:
        raise SettingError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.", _REMEDY)


def require_whole(name: str, value: Any, least: int, most: int | None = None) -> int:
    try:
        whole = index(value)
    except TypeError:
        whole = None
    if whole is None or whole < least or (most is not None and whole > most):
        span = f"of at least {least}" if most is None else f"from {least} to {most}"
        raise SettingError(f"{name} must be a whole number {span}, not {value!r}.", _REMEDY)
    return whole


def require_between(name: str, value: Any, low: float, high: float, *, closed: bool = False) -> float:
    is_number = type(value) is float or isinstance(value, Real)
    if not (is_number and (low <= value <= high if closed else low < value < high)):
        span = f"from {low:g} to {high:g}" if closed else f"above {low:g} and below {high:g}"
        raise SettingError(f"{name} must be a number {span}, not {value!r}.", _REMEDY)
    return float(value)
