"""Which options of `validate` go together. One that a run would pass over is refused."""

import functools
from collections.abc import Callable, Collection, Mapping, Sequence

from harness._support.recipes import option_name
from harness.errors import UsageError

_FILE = "FILE"
_ROLES = ("columns", "id", "weights", "by")
_READING = ("separator", "decimal", "encoding", "sheet", "missing")
_SIDES = ("port", "against", "method")

# An option that chooses what is compared, why it leaves others out, and those others.
_EXCLUDED = (
    (
        "project",
        "cannot be used with --project, whose file names the code and the data",
        (*_SIDES, "mapping", "calls", "as-r", *_ROLES, *_READING, _FILE),
    ),
    ("as-r", "contradicts --as-r", (*_SIDES, "calls", "bench", "sizes", "full")),
    (
        "calls",
        "does not go with --calls, since the capture holds the inputs and R's answers",
        (
            *(*_ROLES, "seed", "battery", "against", "method", "msd-source", "full", "bench"),
            *("recorded", "record", "replay", "rerun-slow", _FILE),
        ),
    ),
)

# Options, those of which they need one, and what to say if there is none.
_NEEDED = (
    (("baseline",), ("project",), "applies only with --project", "Leave it out."),
    (("transform", "zeros-missing", "level"), ("as-r",), "applies only with --as-r", "Leave it out."),
    (("sizes",), (_FILE, "project"), "resamples a table, and no FILE is named", "Leave it out."),
    (
        ("mapping", "battery"),
        ("port", "against", "project", "calls"),
        "applies to your own code",
        "Name it with --port and --against.",
    ),
    (("as-r", *_ROLES), (_FILE,), "applies to a table", "Name its FILE too."),
)


def refuses_contradictions[**P, T](function: Callable[P, T]) -> Callable[P, T]:
    """For a function that takes a table, and then the options as keywords."""

    @functools.wraps(function)
    def checked(*arguments: P.args, **keywords: P.kwargs) -> T:
        given = {option_name(name) for name, value in keywords.items() if _is_given(value)}
        has_table = "frame" in given or any(table is not None for table in arguments)
        _require_consistent(given | {_FILE} if has_table else given)
        return function(*arguments, **keywords)

    return checked


def _require_consistent(given: Collection[str]) -> None:
    for mode, why, excluded in _EXCLUDED:
        if mode in given and (option := _first(excluded, given)):
            raise UsageError(f"{option} {why}.", "Leave it out.")
    for options, needed, why, remedy in _NEEDED:
        if (option := _first(options, given)) and not _first(needed, given):
            raise UsageError(f"{option} {why}.", remedy)


def _first(options: Sequence[str], given: Collection[str]) -> str | None:
    """As the user would type it."""
    return next((name if name == _FILE else f"--{name}" for name in options if name in given), None)


def _is_given(value: object) -> bool:
    if isinstance(value, bool | list | tuple | Mapping):
        return bool(value)
    return value is not None
