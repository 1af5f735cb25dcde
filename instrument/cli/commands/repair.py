"""muxcam repair"""

from ...core import listed, plural
from ...files.recording import repair as repair_recording
from .. import options
from ..command import FILES, command
from ..console import note, say, showing_progress


@command(FILES)
def repair(recording: options.RecordingPath, output: options.Output, force: options.Force = False) -> None:
    """Save every frame that can still be read from a damaged or cut-short recording."""
    with showing_progress() as progress:
        report = repair_recording(recording, output, progress=progress)
    say(f"Saved {plural(report.saved, 'frame')} to {output}.")
    if report.lost:
        note(f"Warning: the readings of {plural(len(report.lost), 'frame')} are lost: {listed(report.lost)}.")
    if report.doubtful:
        note(
            f"Warning: {plural(len(report.doubtful), 'frame')} had to take a variance or a time from a neighbour, so "
            f"the flag damaged is set: {listed(report.doubtful)}."
        )
    for remark in report.notes:
        note(f"Warning: {remark}")
