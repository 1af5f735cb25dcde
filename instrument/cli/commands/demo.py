"""muxcam demo"""

from typing import Annotated

import typer

from ...files.output import Destination
from .. import options
from ..console import say
from . import BENCH

_USUAL_OUTPUT = Destination("muxcam-demo")


def demo(
    output: Annotated[Destination, options.folder("The folder for the results.")] = _USUAL_OUTPUT,
    force: options.Force = False,
) -> None:
    """Calibrate, acquire and reconstruct on the simulator. It needs no input."""
    from ..demo import run_demo

    say(f"Done. Open {run_demo(output, say)}")


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel=BENCH)(demo)
