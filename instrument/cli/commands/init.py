"""muxcam init"""

from typing import Annotated

import typer

from ...bench.starters import starter, starter_names
from ...files.output import Destination
from .. import options
from ..command import BENCH, command
from ..console import say

_USUAL_BENCH = Destination("bench.toml")


@command(BENCH)
def init(
    preset: Annotated[str, typer.Argument(help=f"One of {', '.join(starter_names())}.")],
    output: options.Output = _USUAL_BENCH,
    force: options.Force = False,
) -> None:
    """Write a commented bench file, for a simulated or a real rig."""
    text = starter(preset)
    with output.writing() as partial:
        partial.write_text(text, encoding="utf-8")
    say(f"Wrote {output}. Edit it, and then run muxcam check on it.")
