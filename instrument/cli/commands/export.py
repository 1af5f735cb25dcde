"""muxcam export"""

from typing import Annotated

from ...core import describe_flagged, plural
from ...files.output import Destination
from ...files.recording import Recording
from ...files.recording.export import SUFFIXES
from ...files.recording.export import export as export_recording
from .. import options
from ..command import FILES, command
from ..console import note, say


@command(FILES)
def export(
    recording: options.RecordingPath,
    output: Annotated[
        Destination, options.written(".mat or .npz; or .npy or .csv for readings alone.", suffixes=SUFFIXES)
    ],
    segment: options.SegmentNumber = None,
    force: options.Force = False,
) -> None:
    """Save a recording's readings and measurement matrix for MATLAB or NumPy."""
    with Recording(recording) as run:
        export_recording(run, output, segment)
        if flagged := run.flagged_in(run.numbers(segment)):
            note(f"Warning: {describe_flagged(flagged)}.")
        say(f"Saved {plural(len(run.numbers(segment)), 'frame')} to {output}.")
