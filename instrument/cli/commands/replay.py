"""muxcam replay"""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from ...errors import InputError
from ...recording import Recording
from ...streaming.tasks import FORMS, parse_tasks
from ...words import describe_flagged
from .. import options, stream_work
from ..console import note, track
from . import PROCESS


def replay(
    recording: options.RecordingPath,
    process: stream_work.Process = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="How the files' names start. Usually as the recording's.")
    ] = None,
    force: options.Force = False,
) -> None:
    """Run processors over every frame of a recording, as muxcam acquire runs them live."""
    if not process:
        raise InputError(f"Name at least one processor with --process: {FORMS}.")
    # With no bench to make way for, they keep their priority.
    tasks = [replace(task, urgent=True) for task in parse_tasks(process)]
    if output is not None and output.is_dir():
        output /= recording.stem
    with (
        Recording(recording) as run,
        stream_work.processing(tasks, output or recording.with_suffix(""), force, [recording]) as stream,
    ):
        stream.replay(track(run, len(run), "Processing"))
        if run.flagged:
            note(f"Warning: {describe_flagged(run.flagged)}.")


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel=PROCESS)(replay)
