"""Gives a command the option --recipe."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

_Recipe = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE.toml",
        exists=True,
        dir_okay=False,
        help="Read options from this file. An option on the command line overrides the file's.",
    ),
]


def with_recipe(command: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(command)
    def run(context: typer.Context, recipe: Path | None, **options: Any) -> None:
        if recipe is None:
            return command(**options)
        from harness._support.recipes import following, option_name, take_recipe

        offered = {option_name(one.opts[0]): one for one in context.command.params if one.name in options}
        given = [name for name, one in offered.items() if _was_typed(context, str(one.name))]
        taken = take_recipe(recipe, command.__name__, offered, given)
        for name, value in taken.options.items():
            option = offered[name]
            values = value if isinstance(value, list) else [value]
            if not option.multiple and len(values) != 1:
                raise typer.BadParameter(f"{recipe} must give it one value.", context, option)
            checked = option.type_cast_value(context, values if option.multiple else values[0])
            options[str(option.name)] = list(checked) if option.multiple else checked
        if replaced := taken.used["replaced"]:
            print(f"The command line replaces these options of {recipe}: {', '.join(replaced)}.")
        with following(taken.used):
            return command(**options)

    signature, keyword = inspect.signature(command), inspect.Parameter.KEYWORD_ONLY
    added = (
        inspect.Parameter("recipe", keyword, default=None, annotation=_Recipe),
        inspect.Parameter("context", keyword, annotation=typer.Context),
    )
    # Typer reads a command's options from its signature.
    run.__signature__ = signature.replace(parameters=[*signature.parameters.values(), *added])  # type: ignore[attr-defined]
    run.__annotations__ = command.__annotations__ | {one.name: one.annotation for one in added}
    return run


def _was_typed(context: typer.Context, name: str) -> bool:
    source = context.get_parameter_source(name)
    return source is not None and source.name == "COMMANDLINE"
