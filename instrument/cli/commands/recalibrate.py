"""muxcam recalibrate"""

from pathlib import Path
from typing import Annotated

import typer

from ....calibration import Calibration
from ...bench.acquisition.recalibrate import recalibrate as recalibrate_recording
from ...core import plural
from .. import options
from ..command import FILES, command
from ..console import say


@command(FILES)
def recalibrate(
    recording: options.RecordingPath,
    calibration: Annotated[Path, typer.Option(help="The calibration to apply.")],
    output: options.Output,
    force: options.Force = False,
) -> None:
    """Apply another calibration to a recording made with --keep-raw."""
    saved = recalibrate_recording(recording, Calibration.load(calibration), output)
    say(f"Saved {plural(saved, 'frame')} to {output}.")
