"""A recipe: a command's options in a TOML file, so that what was signed off is what runs."""

import functools
import inspect
import re
import tomllib
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypedDict

import msgspec

from harness.errors import UsageError

type Texts = str | list[str]

_PATHS = (
    "out",
    "previous",
    "calls",
    "mapping",
    "msd-source",
    "record",
    "replay",
    "project",
    "junit",
    "markdown",
    "baseline",
)
OUTPUTS = ("out", "junit", "markdown")
_CODE = ("port", "against")
_SCRIPT = re.compile(r"[^(]+\.(py|r)(?=:|$)", re.IGNORECASE)
_OTHER_NAMES = {
    "methods": "method",
    "detector": "method",
    "transforms": "transform",
    "seeds": "seed",
    "zeros-as-missing": "zeros-missing",
}


class Options(msgspec.Struct, kw_only=True, forbid_unknown_fields=True, rename="kebab"):
    """Those of every command that takes a recipe."""

    against: Texts | None = None
    as_r: str | None = None
    baseline: str | None = None
    battery: bool | None = None
    bench: bool | None = None
    bound: float | None = None
    by: Texts | None = None
    calls: str | None = None
    columns: Texts | None = None
    criterion: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    epsilon: float | None = None
    evaluate: bool | None = None
    factor: float | None = None
    full: bool | None = None
    id: str | None = None
    junit: str | None = None
    keep_outliers: bool | None = None
    level: float | None = None
    mapping: str | None = None
    markdown: str | None = None
    match: str | None = None
    memory_limit: Annotated[float, msgspec.Meta(gt=0)] | None = None
    method: Texts | None = None
    missing: str | int | list[str | int] | None = None
    msd_source: str | None = None
    mu: float | None = None
    n: int | None = None
    out: str | None = None
    outlier_value: str | int | None = None
    p: int | None = None
    plant: float | None = None
    port: Texts | None = None
    positive: str | None = None
    previous: str | None = None
    project: str | None = None
    record: str | None = None
    recorded: bool | None = None
    redact: bool | None = None
    replay: str | None = None
    replicates: int | None = None
    rerun_slow: bool | None = None
    rule: Texts | None = None
    scores: str | None = None
    seed: int | list[int] | None = None
    separator: str | None = None
    sheet: str | None = None
    show_values: bool | None = None
    sigma: float | None = None
    splits: int | None = None
    threads: Annotated[int, msgspec.Meta(ge=1)] | None = None
    time_limit: Annotated[float, msgspec.Meta(gt=0)] | None = None
    transform: Texts | None = None
    truth: str | None = None
    unscaled: bool | None = None
    weights: str | None = None
    zeros_missing: bool | None = None


class _Sections(Options, kw_only=True):
    detect: Options | None = None
    impute: Options | None = None
    tune: Options | None = None
    validate: Options | None = None


COMMANDS = _Sections.__struct_fields__[len(Options.__struct_fields__) :]


class RecipeUsed(TypedDict):
    file: str
    content: str
    replaced: list[str]  # its options that were given again, and so had no effect


@dataclass(frozen=True)
class Taken:
    options: dict[str, Any]  # by their names on the command line, without the leading dashes
    used: RecipeUsed


_in_use: ContextVar[RecipeUsed | None] = ContextVar("recipe", default=None)


def recipe_in_use() -> RecipeUsed | None:
    return _in_use.get()


@contextmanager
def following(recipe: RecipeUsed | None) -> Iterator[None]:
    token = _in_use.set(recipe)
    try:
        yield
    finally:
        _in_use.reset(token)


def option_name(spelling: str) -> str:
    name = spelling.removeprefix("--").replace("_", "-")
    return _OTHER_NAMES.get(name, name)


def take_recipe(path: Path, command: str, offered: Collection[str], given: Collection[str]) -> Taken:
    """The options for `command`. Its own section goes before the top of the file, and those `given` before both."""
    content, written = _read(path)
    shared = {name: value for name, value in written.items() if name not in COMMANDS}
    options = shared | written.get(command, {})
    for name in sorted(options.keys() - set(offered)):
        raise UsageError(
            f"{path}: {command} has no option {name}.",
            "Move it under the heading of the command that it is for, such as [detect] or [validate].",
        )
    if isinstance(options.get("seed"), list) and command != "validate":
        raise UsageError(f"{path}: {command} takes one seed.", "Move the list under [validate].")
    return Taken(
        {name: _resolved(name, value, path.parent) for name, value in options.items() if name not in given},
        {"file": str(path), "content": content, "replaced": [name for name in options if name in given]},
    )


def takes_recipe[**P, T](function: Callable[P, T]) -> Callable[P, T]:
    """Fills in a function's keywords from its `recipe`. It writes no file, so it has no use for the outputs."""
    offered = {*OUTPUTS, *map(option_name, inspect.signature(function).parameters)}

    @functools.wraps(function)
    def with_recipe(*arguments: P.args, **keywords: P.kwargs) -> T:
        path: Any = keywords.get("recipe")
        if path is None:
            return function(*arguments, **keywords)
        given = {option_name(name) for name, value in keywords.items() if value is not None}
        taken = take_recipe(Path(path), function.__name__, offered, given)
        keywords.update(
            {name.replace("-", "_"): v for name, v in taken.options.items() if name not in OUTPUTS}
        )
        with following(taken.used):
            return function(*arguments, **keywords)

    return with_recipe


def _read(path: Path) -> tuple[str, dict[str, Any]]:
    try:
        content = path.read_text("utf-8-sig")
        written = _respelt(tomllib.loads(content), path)
        msgspec.convert(written, _Sections)
    except OSError as error:
        raise UsageError(f"Cannot read the recipe {path}: {error.strerror}.", "Check its name.") from None
    except (UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise UsageError(f"{path} is not a TOML file in UTF-8: {error}.", "Correct it.") from None
    except msgspec.ValidationError as error:
        raise UsageError(
            f"{path}: {error}.",
            "A recipe's keys are the options that --help lists, without the leading dashes.",
        ) from None
    return content, written


def _respelt(table: Mapping[str, Any], path: Path) -> dict[str, Any]:
    """Under the options' usual names. TOML itself refuses a key that is repeated to the letter."""
    found: dict[str, Any] = {}
    for key, value in table.items():
        if (name := option_name(key)) in found:
            raise UsageError(f"{path} gives {name} twice.", "Give it once.")
        found[name] = _respelt(value, path) if isinstance(value, dict) else value
    return found


def _resolved(name: str, value: Any, folder: Path) -> Any:
    if isinstance(value, list):
        return [_resolved(name, one, folder) for one in value]
    if name in _PATHS:
        return folder / value
    if name in _CODE and (script := _SCRIPT.match(value)):
        return f"{folder / script[0]}{value[script.end() :]}"
    return str(value) if name in ("missing", "outlier-value") else value
