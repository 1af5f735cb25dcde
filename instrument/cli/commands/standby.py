"""muxcam standby and muxcam sketch"""

import math
from typing import Annotated

import typer

from ....drivers.devices import open_modulator
from ...bench.settings import read_bench
from ...files.output import Destination
from .. import options
from ..console import say
from . import BENCH

_USUAL_OUTPUT = Destination("muxcam_photodiode")


def standby(bench: options.BenchName) -> None:
    """Make the DMD ready to be switched off. A DLPC900 needs this before every power-off."""
    table = read_bench(bench)[0].modulator or {}
    wait_s = open_modulator(table).standby() if "driver" in table else None
    if wait_s is None:
        say("This modulator has no standby.")
    else:
        when = f"in {math.ceil(wait_s)} s, and no sooner" if wait_s else "now"
        say(f"The DMD is in standby. Switch it off {when}. Opening the bench wakes it.")


def sketch(
    output: Annotated[Destination, options.folder("The sketch's folder.")] = _USUAL_OUTPUT,
    force: options.Force = False,
) -> None:
    """Write the Arduino sketch for a photodiode on a microcontroller."""
    from ....drivers.serial_photodiode import SKETCH

    # The Arduino IDE wants a sketch to be named after its folder.
    path = output.inside(f"{output.path.resolve().name}.ino")
    with path.writing() as partial:
        partial.write_bytes(SKETCH.read_bytes())
    say(f"Wrote {path}. Open it in the Arduino IDE, and upload it to the board.")


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel=BENCH)(standby)
    app.command(rich_help_panel=BENCH)(sketch)
