"""muxcam track"""

import math
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from ...compare.precision import FAR_PX, NEAR_PX, PLOT_SUFFIXES, Precision
from ...core import FloatArray, Frame, InputError, Processor, describe_flagged, plural
from ...files.boxes import read_boxes
from ...files.output import CSV, MP4, Destination
from ...files.recording import Recording, Sampling
from ...files.tracks import Marks, save_tracks
from ...processors.reconstruction import METHODS, Reconstruction
from ...processors.tracking import DEFAULT_TRACKER, TRACKERS, Box, Detection, SeveralTracking, Tracking
from .. import console, options
from ..command import PROCESS, command
from ..console import note, say

_SCORING = "Scoring"
_BACKGROUND_PICTURES, _BACKGROUND_S = 33, 12.0


@command(PROCESS)
def track(
    recording: options.RecordingPath,
    output: Annotated[Destination, options.written("The boxes, .csv.", suffixes=CSV)],
    box: Annotated[
        list[str] | None,
        typer.Option(metavar="X,Y,W,H", help="A target in the first frame, in pixels from 0. Give it once for each."),
    ] = None,
    detect: Annotated[bool, typer.Option("--detect", help="Find whatever moves. The camera must stand still.")] = False,
    tracker: Annotated[
        str | None, typer.Option(help=f"One of {', '.join(TRACKERS.built_in)}. Default: {DEFAULT_TRACKER}.")
    ] = None,
    method: Annotated[
        str | None, typer.Option(help=f"Track on a reconstruction: {', '.join(METHODS.built_in)}.")
    ] = None,
    video: Annotated[
        Destination | None, options.written("Also save an .mp4 with the boxes drawn in.", "--video", suffixes=MP4)
    ] = None,
    truth: Annotated[
        Path | None,
        typer.Option(help="A table of true boxes. Its first is the default --box.", rich_help_panel=_SCORING),
    ] = None,
    offset: Annotated[
        str, typer.Option(metavar="X,Y", help="Add this to the true boxes.", rich_help_panel=_SCORING)
    ] = "0,0",
    plot: Annotated[
        Destination | None, options.written("With --truth, save a precision plot.", "--plot", suffixes=PLOT_SUFFIXES)
    ] = None,
    fps: options.Fps = None,
    segment: options.SegmentNumber = None,
    force: options.Force = False,
    *,
    method_options: options.MethodOptions,
) -> None:
    """Follow objects through a recording."""
    boxes = [Box.parse(text) for text in box or ()]
    if detect and (boxes or tracker):
        raise InputError("--detect finds the objects by itself, so it takes no --box or --tracker.")
    if not (detect or boxes or truth):
        raise InputError("Give the target with --box X,Y,W,H, or find whatever moves with --detect.")
    if truth is None and (plot or offset != "0,0"):
        raise InputError("--plot and --offset are for true boxes. Give --truth too.")
    reconstruction = Reconstruction(method, **method_options) if method or method_options else None
    marks: list[Marks] = []
    with Recording(recording) as run:
        numbers = (frames := Sampling(run, segment, fps)).numbers
        true = None if truth is None else _true_boxes(truth, len(numbers), offset, boxes)
        processor: Processor[Frame, Any]
        if detect:
            processor = Detection(reconstruction)
            processor.learn(frames.spread(_BACKGROUND_PICTURES, _BACKGROUND_S))
        elif not boxes and true is not None and np.isnan(true[0]).any():
            raise InputError(f"{truth} has no box for the first frame. Give --box.")
        elif len(boxes) > 1:
            processor = SeveralTracking(boxes, tracker, reconstruction)
        else:
            processor = Tracking(boxes[0] if true is None or boxes else true[0], tracker, reconstruction)
        results = console.track(frames.results(processor), len(frames), "Tracking")
        statuses = save_tracks(results, output, video, frames.fps, numbers.start, marks=marks)
        flagged = run.flagged_in(frames.sources)
    if not detect and "tracked" not in statuses:
        raise InputError(
            f"The target's readings cannot be trusted in any frame. There are {describe_flagged(flagged)}."
        )
    if flagged:
        note(f"Warning: {describe_flagged(flagged)}. The tracker skipped {statuses.count('skipped')} of them.")
    objects = sorted({name for each in marks for name in each})
    for name in () if detect else objects:
        _warn(f"object {name}" if name else "the target", [each[name].status for each in marks], numbers)
    found = f"{plural(len(objects), 'object')} in " * (objects != [0])
    also = f", and the video to {video}" * bool(video)
    say(f"Saved the boxes of {found}{plural(len(numbers), 'frame')} to {output}{also}.")
    if true is not None:
        score = Precision.of(marks, true)
        say(
            f"Of {plural(len(score.errors_px), 'frame')} with a true box, {score.within():.1%} are within {NEAR_PX} "
            f"pixels, and {score.silently_wrong:.1%} are tracked while over {FAR_PX} off."
        )
        if plot is not None:
            score.save_plot(plot)


def _true_boxes(path: Path, count: int, offset: str, given: list[Box]) -> FloatArray:
    shift = offset.strip("() ").split(";" if ";" in offset else ",")
    if len(shift) != 2:
        raise InputError(f"--offset takes two numbers, X,Y, not '{offset}'.")
    boxes = np.add(read_boxes(path, np.arange(count + 1)), (*map(options.parse_number, shift), 0, 0))
    if np.isfinite(boxes[-1]).all():
        note(f"Warning: {path.name} goes on past frame {count - 1}. If it has another frame rate, give that as --fps.")
    if len(given) == 1 and math.dist(given[0].centre, Box(*boxes[0]).centre) > NEAR_PX:
        apart = ",".join(f"{a - b:g}" for a, b in zip(given[0][:2], boxes[0], strict=False))
        raise InputError(
            f"--box is not the first box of {path.name}. If their origins differ, add {apart} to --offset."
        )
    return np.asarray(boxes[:-1])


def _warn(target: str, statuses: list[str], numbers: range) -> None:
    if start := next((place for place, status in enumerate(statuses) if status != "skipped"), 0):
        note(f"Warning: the box was taken to be in frame {numbers[start]}, the first that could be used.")
    for status, meaning in (
        ("lost", "Their rows have the status lost, and the box where it was last seen."),
        ("unsure", "Their rows have the status unsure, and may follow something else."),
    ):
        if status in statuses:
            state = "lost" if status == "lost" else "in doubt"
            frames, first = plural(statuses.count(status), "frame"), numbers[statuses.index(status)]
            note(f"Warning: {target} was {state} in {frames}, first in frame {first}. {meaning}")
