"""muxcam reconstruct"""

from typing import Any

import typer

from ...core import describe_flagged, plural
from ...files.pictures import save_pictures
from ...files.recording import Recording
from ...processors.reconstruction import Reconstruction
from .. import options
from ..console import note, say, track
from . import PROCESS


@options.with_method_options
def reconstruct(
    recording: options.RecordingPath,
    output: options.Pictures,
    method: options.Method = None,
    segment: options.SegmentNumber = None,
    force: options.Force = False,
    *,
    method_options: dict[str, Any],
) -> None:
    """Make pictures from a recording."""
    with Recording(recording) as run:
        processor = Reconstruction(method, **method_options)
        numbers = run.numbers(segment)
        pictures = processor.process_all(run[number] for number in numbers)
        save_pictures(track(pictures, len(numbers), "Reconstructing"), len(numbers), output, run.fps)
        if flagged := run.flagged_in(numbers):
            note(f"Warning: {describe_flagged(flagged)}. The pixels that this affects are NaN, or black in pictures.")
    numbered = ", numbered" if len(numbers) > 1 and output.suffix == ".png" else ""
    say(f"Saved {plural(len(numbers), 'picture')} to {output}{numbered}, by the {processor.method} method.")


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel=PROCESS)(reconstruct)
