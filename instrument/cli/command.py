"""What every command does before and after its own work, so that none can leave it out."""

import inspect
import math
from collections import Counter
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from types import FunctionType
from typing import Any, Literal, get_args, get_origin

import typer
from typer.core import TyperCommand
from typer.models import ParameterInfo

from ..core import InputError
from ..files.output import Destination, DivertedError, Guard
from .options import Written, parse_number

BENCH = "On the bench"
FILES = "Readings and recordings"
PROCESS = "Processing"
GROUPS = {
    "actions": "Recognise and locate actions, without reconstructing.",
    "batch": "Work through many files, on this computer or a Dask cluster.",
    "pose": "Track a person's joints in 3-D, from several cameras.",
    "targets": "Find and name still targets, without reconstructing.",
}
Callback = Callable[..., Any]
DECLARED: list[tuple[str, str, Callback]] = []


class Command(TyperCommand):
    """Refuses a repeated option, and puts its outputs under one guard, which knows every other name as an input.

    The guard is also the context's `obj`.
    """

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        for option, times in Counter(self.make_parser(ctx).parse_args(args=list(args))[2]).items():
            harmless = option.multiple or (getattr(option, "is_flag", False) and not option.secondary_opts)
            if times > 1 and not harmless:
                raise InputError(f"{option.opts[0]} is given {times} times, and takes one value. Give it once.")
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        diversions: list[DivertedError] = []
        guard = ctx.obj = Guard(ctx.params.get("force", False), diversions.append)
        for option in self.params:
            value = ctx.params[option.name]
            if isinstance(value, float) and not math.isfinite(value):
                raise InputError(f"{option.opts[0]} takes a number, not {value}.")
            guard.protect(name for name in _each(value) if isinstance(name, str | Path))
        for name, value in ctx.params.items():
            if isinstance(value, Written):
                output = ctx.params[name] = Destination(value.path, guard)
                if value.suffixes is not None:
                    output.claim(value.suffixes)
        try:
            super().invoke(ctx)
        except BaseException as error:
            for diversion in diversions:
                error.add_note(f"Warning: {diversion}")
            raise
        if diversions:
            # A script that went on would read the old file.
            raise DivertedError(" ".join(map(str, diversions)))


def command(place: str, name: str | None = None) -> Callable[[Callback], Callback]:
    """Declares a command, in a panel of the help or in one of the `GROUPS`.

    A parameter of the type Annotated[T, function] stands for all of that function's options, and gets its result.
    """

    def declare(callback: Callback) -> Callback:
        DECLARED.append((place, name or callback.__name__, callback))
        return callback

    return declare


def add_commands(app: typer.Typer) -> None:
    groups = {name: typer.Typer(no_args_is_help=True, help=text) for name, text in GROUPS.items()}
    for place, name, callback in sorted(DECLARED, key=lambda each: each[2].__module__):
        panel = None if place in groups else place
        groups.get(place, app).command(name, cls=Command, rich_help_panel=panel)(_expanded(callback))
    for name, group in groups.items():
        app.add_typer(group, name=name, rich_help_panel=PROCESS)


def _expanded(callback: Callback) -> Callback:
    """With its groups of options spelt out. Numbers may have a decimal comma, and choices any case."""
    parameters: list[inspect.Parameter] = []
    groups = {}
    for parameter in inspect.signature(callback).parameters.values():
        kind, *notes = get_args(parameter.annotation) or [None]
        if notes and isinstance(notes[0], FunctionType):
            groups[parameter.name] = group = _expanded(notes[0])
            parameters += inspect.signature(group).parameters.values()
            continue
        parameters.append(parameter.replace(kind=parameter.KEYWORD_ONLY))
        for info in (note for note in notes if isinstance(note, ParameterInfo)):
            if float in (kind, *get_args(kind)) and info.parser is None:
                info.parser, info.metavar = parse_number, "NUMBER"
            if Literal in map(get_origin, (kind, *get_args(kind))):
                info.case_sensitive = False

    @wraps(callback)
    def gathered(**given: Any) -> Any:
        for name, group in groups.items():
            given[name] = group(**{key: given.pop(key) for key in inspect.signature(group).parameters})
        return callback(**given)

    vars(gathered)["__signature__"] = inspect.Signature(parameters)
    gathered.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return gathered


def _each(value: object) -> list[object]:
    return list(value) if isinstance(value, list | tuple) else [value]
