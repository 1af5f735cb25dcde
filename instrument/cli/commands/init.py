"""muxcam init"""

from pathlib import Path
from typing import Annotated

import typer

from ...bench.starters import starter, starter_names
from ...files.output import check_destination
from .. import options
from ..console import say
from . import BENCH


def init(
    preset: Annotated[str, typer.Argument(help=f"One of {', '.join(starter_names())}.")],
    output: options.Output = Path("bench.toml"),
    force: options.Force = False,
) -> None:
    """Write a commented bench file, for a simulated or a real rig."""
    text = starter(preset)
    check_destination(output, protect=not force).write_text(text, encoding="utf-8")
    say(f"Wrote {output}. Edit it, and then run muxcam check on it.")


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel=BENCH)(init)
