"""What every command does before and after its own work, so that none can leave it out."""

import inspect
import math
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import typer
from typer.core import TyperCommand
from typer.models import CommandInfo, ParameterInfo

from ..core import InputError
from ..files.output import Destination, DivertedError, Guard
from .options import Written, parse_number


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


def apply_rules(app: typer.Typer) -> None:
    """Makes each command a `Command`, whose numbers may have a decimal comma and whose choices may have any case."""
    for command in _commands(app):
        command.cls = Command
        assert command.callback is not None
        for parameter in inspect.signature(command.callback).parameters.values():
            kind, *notes = get_args(parameter.annotation) or [None]
            kinds = (kind, *get_args(kind))
            for info in (note for note in notes if isinstance(note, ParameterInfo)):
                if float in kinds and info.parser is None:
                    info.parser, info.metavar = parse_number, "NUMBER"
                if Literal in map(get_origin, kinds):
                    info.case_sensitive = False


def _commands(app: typer.Typer) -> Iterator[CommandInfo]:
    yield from app.registered_commands
    for group in app.registered_groups:
        assert group.typer_instance is not None
        yield from _commands(group.typer_instance)


def _each(value: object) -> list[object]:
    return list(value) if isinstance(value, list | tuple) else [value]
