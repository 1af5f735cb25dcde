"""muxcam init"""

from typing import Annotated

import typer

from ...bench.starters import starter, starter_names
from ...files.output import Destination
from .. import options
from ..console import say
from . import BENCH

_USUAL_OUTPUT = Destination("bench.toml")


def init(
    preset: Annotated[str, typer.Argument(help=f"One of {', '.join(starter_names())}.")],
    output: options.Output = _USUAL_OUTPUT,
    force: options.Force = False,
) -> None:
    """Write a commented bench file, for a simulated or a real rig."""
    text = starter(preset)
    with output.writing() as partial:
        partial.write_text(text, encoding="utf-8")
    say(f"Wrote {output}. Edit it, and then run muxcam check on it.")


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel=BENCH)(init)
