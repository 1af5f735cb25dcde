"""muxcam info, export and repair"""

import json
from typing import Annotated

import typer

from ...core import describe_flagged, listed, plural
from ...files.annotated import read_stamp
from ...files.output import Destination
from ...files.recording import Recording
from ...files.recording import repair as repair_recording
from ...files.recording.export import SUFFIXES
from ...files.recording.export import export as export_recording
from ...files.recording.reader import is_recording
from ...files.recording.summary import summarise
from .. import options
from ..command import FILES, command
from ..console import note, say, showing_progress


@command(FILES)
def info(
    recording: options.RecordingPath, as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False
) -> None:
    """Say what a recording holds, or what made a result."""
    if not is_recording(recording) and (stamp := read_stamp(recording)):
        lines = (f"{name:<12}{_text(name, value)}" for name, value in stamp.items())
        say(json.dumps(stamp, indent=2) if as_json else "\n".join(lines))
        return
    with Recording(recording) as run:
        summary, flagged = summarise(run), run.flagged
    if as_json:
        say(json.dumps(summary, indent=2))
        return
    frames, fps = plural(summary["frames"], "frame"), summary["frames_per_second"]
    say(f"{recording}: {frames} at {fps:.3g} per second, made {summary['created']}")
    if flagged:
        say(describe_flagged(flagged))
    for number, segment in enumerate(summary["segments"]):
        say(f"Segment {number}")
        for name, value in segment.items():
            if value is not None:
                say(f"  {name.replace('_', ' '):<20}{_text(name, value)}")


@command(FILES)
def export(
    recording: options.RecordingPath,
    output: Annotated[
        Destination, options.written(".mat or .npz; or .npy or .csv for readings alone.", suffixes=SUFFIXES)
    ],
    segment: options.SegmentNumber = None,
    force: options.Force = False,
) -> None:
    """Save a recording's readings and matrix for MATLAB or NumPy."""
    with Recording(recording) as run:
        export_recording(run, output, segment)
        if flagged := run.flagged_in(run.numbers(segment)):
            note(f"Warning: {describe_flagged(flagged)}.")
        say(f"Saved {plural(len(run.numbers(segment)), 'frame')} to {output}.")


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


def _text(name: str, value: object) -> str:
    if isinstance(value, tuple):
        return (", " if name == "origin" else "x").join(map(str, value))
    if isinstance(value, list | dict):
        return listed([f"{key} = {each}" for key, each in value.items()] if isinstance(value, dict) else value)
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:.4g}" if isinstance(value, float) else str(value)
