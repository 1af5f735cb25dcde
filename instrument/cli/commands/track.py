"""muxcam track"""

from typing import Annotated

import typer

from ...core import InputError, describe_flagged, plural
from ...files.output import CSV, MP4, Destination
from ...files.recording import Recording, Sampling
from ...files.tracks import save_tracks
from ...processors.reconstruction import METHODS, Reconstruction
from ...processors.tracking import DEFAULT_TRACKER, TRACKERS, Box, Tracking
from .. import console, options
from ..command import PROCESS, command
from ..console import note, say


@command(PROCESS)
def track(
    recording: options.RecordingPath,
    box: Annotated[str, typer.Option(metavar="X,Y,W,H", help="The target in the first frame, in pixels from 0.")],
    output: Annotated[Destination, options.written("The boxes, .csv.", suffixes=CSV)],
    tracker: Annotated[str, typer.Option(help=f"One of {', '.join(TRACKERS.built_in)}.")] = DEFAULT_TRACKER,
    method: Annotated[
        str | None, typer.Option(help=f"Track on a reconstruction: {', '.join(METHODS.built_in)}.")
    ] = None,
    video: Annotated[
        Destination | None, options.written("Also save an .mp4 with the box drawn in.", "--video", suffixes=MP4)
    ] = None,
    fps: options.Fps = None,
    segment: options.SegmentNumber = None,
    force: options.Force = False,
    *,
    method_options: options.MethodOptions,
) -> None:
    """Follow an object through a recording."""
    first = Box.parse(box)
    tracking = Tracking(first, tracker, Reconstruction(method, **method_options) if method or method_options else None)
    with Recording(recording) as run:
        numbers = (frames := Sampling(run, segment, fps)).numbers
        tracks = map(tracking.process, console.track(frames, len(frames), "Tracking"))
        statuses = save_tracks(tracks, output, video, frames.fps, numbers.start)
        flagged = run.flagged_in(frames.sources)
    if "tracked" not in statuses:
        raise InputError(
            f"The target's readings cannot be trusted in any frame. There are {describe_flagged(flagged)}."
        )
    if flagged:
        note(f"Warning: {describe_flagged(flagged)}. The tracker skipped {statuses.count('skipped')} of them.")
    if start := statuses.index("tracked"):
        note(f"Warning: the box was taken to be in frame {numbers[start]}, the first that could be used.")
    if "lost" in statuses:
        note(
            f"Warning: the target was lost in {plural(statuses.count('lost'), 'frame')}, first in frame "
            f"{numbers[statuses.index('lost')]}. Their rows have the status lost, and the box where it was last seen."
        )
    say(f"Saved the boxes of {plural(len(numbers), 'frame')} to {output}{f', and the video to {video}' * bool(video)}.")
