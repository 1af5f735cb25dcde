"""muxcam reconstruct"""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer
from scipy import ndimage

from ...core import FloatArray, Frame, InputError, Tally, assessed, describe_flagged, plural
from ...files.output import Destination
from ...files.pictures import save_pictures
from ...files.recording import Recording, Sampling
from ...files.writers import growing_stack
from ...processors.reconstruction import Reconstruction
from .. import options
from ..command import PROCESS, command
from ..console import note, say, track


@command(PROCESS)
def reconstruct(
    recording: options.RecordingPath,
    output: options.Pictures,
    method: options.Method = None,
    fps: options.Fps = None,
    live: Annotated[
        bool, typer.Option("--live", help="Use no reading from more than one period after a picture.")
    ] = False,
    errors: Annotated[
        Destination | None,
        options.written("Also save each pixel's standard error, as .npy.", "--errors", suffixes=(".npy",)),
    ] = None,
    turn: Annotated[
        float,
        typer.Option(parser=options.parse_number, metavar="DEGREES", help="Turn the pictures anticlockwise."),
    ] = 0.0,
    anyway: Annotated[bool, typer.Option("--anyway", help="Make pictures of flagged frames too.")] = False,
    corrections: Annotated[bool, typer.Option(help="Correct stray light, the lamp, spikes and motion.")] = True,
    segment: options.SegmentNumber = None,
    force: options.Force = False,
    *,
    method_options: options.MethodOptions,
) -> None:
    """Make pictures from a recording."""
    processor, tally = Reconstruction(method, anyway=anyway, corrections=corrections, **method_options), Tally()
    if not math.isfinite(turn) or (turn and errors is not None):
        raise InputError(
            "--turn takes an angle, and does not go with --errors, which belong to the pixels as measured."
        )
    with Recording(recording) as run, ExitStack() as stack:
        numbers = Sampling(run, segment, fps, live)
        frames = (tally.add(n, assessed(run[n]) if corrections else run[n]) for n in numbers.sources)
        if numbers.is_video:
            if errors is not None:
                raise InputError("--errors is for still frames, and these pictures are a video. Leave it out.")
            pictures = processor.video(frames, numbers.fps, live)
        elif errors is None:
            pictures = processor.process_all(frames)
        else:
            pictures = _saving_errors(processor, frames, stack.enter_context(growing_stack(errors)))
        if turn:
            pictures = (ndimage.rotate(picture, turn, order=1) for picture in pictures)
        used = {name: value.name if isinstance(value, Path) else value for name, value in method_options.items()}
        about = numbers.about(processor.method, **used, turn=turn, anyway=anyway, uncorrected=not corrections)
        save_pictures(track(pictures, len(numbers), "Reconstructing"), len(numbers), output, numbers.fps, about)
    if corrections and tally.describe():
        say(f"Corrected {tally.describe()}.")
    if tally.flagged:
        effect = (
            "Their pictures may be wrong." if anyway else "The pixels that this affects are NaN, or black in pictures."
        )
        note(f"Warning: {describe_flagged(tally.flagged)}. {effect}")
    numbered = ", numbered" if len(numbers) > 1 and output.suffix in (".png", ".hdr") else ""
    rate = f" at {numbers.fps:g} a second" * numbers.is_video
    say(f"Saved {plural(len(numbers), 'picture')}{rate} to {output}{numbered}, by the {processor.method} method.")


def _saving_errors(
    processor: Reconstruction, frames: Iterable[Frame], save: Callable[[FloatArray], None]
) -> Iterator[FloatArray]:
    for frame in frames:
        save(processor.errors(frame, picture := processor.process(frame)))
        yield picture
