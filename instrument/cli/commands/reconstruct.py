"""muxcam reconstruct"""

from pathlib import Path
from typing import Annotated

import typer

from ...files.pictures import save_pictures
from ...processors.reconstruction import METHODS, Reconstruction
from ...recording import Recording
from ...words import describe_flagged, plural
from .. import options
from ..console import note, say, track
from . import PROCESS


def reconstruct(
    recording: options.RecordingPath,
    output: options.Pictures,
    method: Annotated[str | None, typer.Option(help=f"One of {', '.join(METHODS)}. Usually the first.")] = None,
    weights: Annotated[Path | None, typer.Option(help="A network from muxcam train, not the shipped one.")] = None,
    denoiser: Annotated[str | None, typer.Option(help="After reconnet: nlm (usual), bm3d or none.")] = None,
    strength: Annotated[float | None, typer.Option(help="For tv and wavelet: above 1 smooths noise more.")] = None,
    segment: options.SegmentNumber = None,
    force: options.Force = False,
) -> None:
    """Make pictures from a recording."""
    with Recording(recording) as run:
        processor = Reconstruction(method, weights=weights, denoiser=denoiser, strength=strength)
        numbers = run.numbers(segment)
        pictures = processor.process_all(run[number] for number in numbers)
        save_pictures(track(pictures, len(numbers), "Reconstructing"), len(numbers), output, run.fps)
        if flagged := run.flagged_in(numbers):
            note(f"Warning: {describe_flagged(flagged)}. The pixels that this affects are NaN, or black in pictures.")
    numbered = ", numbered" if len(numbers) > 1 and output.suffix == ".png" else ""
    say(f"Saved {plural(len(numbers), 'picture')} to {output}{numbered}, by the {processor.method} method.")


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel=PROCESS)(reconstruct)
