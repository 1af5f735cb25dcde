"""muxcam info"""

import json
from typing import Annotated

import typer

from ...core import describe_flagged, listed, plural
from ...files.annotated import read_stamp
from ...files.recording import Recording
from ...files.recording.reader import is_recording
from ...files.recording.summary import summarise
from .. import options
from ..command import FILES, command
from ..console import say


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
    rate = f" at {fps:.3g} per second" * (summary["frames"] > 1)
    say(f"{recording}: {frames}{rate}, made {summary['created']}")
    if flagged:
        say(describe_flagged(flagged))
    for number, segment in enumerate(summary["segments"]):
        say(f"Segment {number}")
        for name, value in segment.items():
            if value is not None:
                say(f"  {name.replace('_', ' '):<20}{_text(name, value)}")


def _text(name: str, value: object) -> str:
    if isinstance(value, tuple):
        return (", " if name == "origin" else "x").join(map(str, value))
    if isinstance(value, list | dict):
        return listed([f"{key} = {each}" for key, each in value.items()] if isinstance(value, dict) else value)
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:.4g}" if isinstance(value, float) else str(value)
