"""muxcam demo"""

from pathlib import Path
from typing import Annotated

import typer

from .. import options
from ..console import say
from . import BENCH


def demo(
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder for the results.")] = Path("muxcam-demo"),
    force: options.Force = False,
) -> None:
    """Calibrate, acquire and reconstruct on the simulator. It needs no input."""
    from ...demo import run_demo

    say(f"Done. Open {run_demo(output, force, say)}")


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel=BENCH)(demo)
