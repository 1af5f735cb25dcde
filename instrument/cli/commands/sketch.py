"""muxcam sketch"""

from typing import Annotated

from ...files.output import Destination
from .. import options
from ..command import BENCH, command
from ..console import say

_USUAL_OUTPUT = Destination("muxcam_photodiode")


@command(BENCH)
def sketch(
    output: Annotated[Destination, options.folder("The sketch's folder.")] = _USUAL_OUTPUT, force: options.Force = False
) -> None:
    """Write the Arduino sketch for a photodiode on a microcontroller."""
    from ....drivers.serial_photodiode import SKETCH

    # The Arduino IDE wants a sketch to be named after its folder.
    path = output.inside(f"{output.path.resolve().name}.ino")
    with path.writing() as partial:
        partial.write_bytes(SKETCH.read_bytes())
    say(f"Wrote {path}. Open it in the Arduino IDE, and upload it to the board.")
