"""muxcam reconstruct"""

from pathlib import Path
from typing import Annotated

import typer

from ...files.output import check_destination
from ...files.pictures import SUFFIXES, save_pictures
from ...processors.reconstruction import METHODS, Reconstruction
from ...recording import Recording
from .. import options
from ..console import describe_flagged, note, plural, say, track
from . import PROCESS


def reconstruct(
    recording: options.RecordingPath,
    output: Annotated[Path, typer.Option("--output", "-o", help=".npy or .tif for values; .png or .mp4 to look at.")],
    method: Annotated[str | None, typer.Option(help=f"One of {', '.join(METHODS)}.")] = None,
    segment: options.SegmentNumber = None,
) -> None:
    """Make pictures from a recording."""
    with Recording(recording) as run:
        check_destination(output, SUFFIXES)
        processor = Reconstruction(method)
        numbers = run.numbers(segment)
        pictures = (processor.process(run[number]) for number in track(numbers, len(numbers), "Reconstructing"))
        save_pictures(pictures, len(numbers), output, run.fps)
        if flagged := {number: flags for number, flags in run.flagged.items() if number in numbers}:
            note(f"Warning: {describe_flagged(flagged)}. The pixels that this affects are NaN, or black in pictures.")
    numbered = ", numbered" if len(numbers) > 1 and output.suffix.lower() == ".png" else ""
    say(f"Saved {plural(len(numbers), 'picture')} to {output}{numbered}.")


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel=PROCESS)(reconstruct)
