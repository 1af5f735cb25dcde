"""muxcam info and muxcam export"""

import json
from pathlib import Path
from typing import Annotated

import typer

from ...recording import Recording
from ...recording.export import export as export_recording
from ...recording.summary import summarise
from ...words import describe_flagged, plural
from .. import options
from ..console import note, say
from . import FILES


def info(
    recording: options.RecordingPath,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Say what a recording holds."""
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


def export(
    recording: options.RecordingPath,
    output: Annotated[Path, typer.Option("--output", "-o", help=".mat or .npz; or .npy or .csv for readings alone.")],
    segment: options.SegmentNumber = None,
) -> None:
    """Save a recording's readings and matrix for MATLAB or NumPy."""
    with Recording(recording) as run:
        export_recording(run, output, segment)
        if run.flagged:
            note(f"Warning: {describe_flagged(run.flagged)}.")
        say(f"Saved {plural(len(run.numbers(segment)), 'frame')} to {output}.")


def _text(name: str, value: object) -> str:
    if isinstance(value, tuple):
        return (", " if name == "origin" else "x").join(map(str, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel=FILES)(info)
    app.command(rich_help_panel=FILES)(export)
