"""muxcam replay"""

from dataclasses import replace
from typing import Annotated

import typer

from ...core import InputError, describe_flagged
from ...files.output import Destination
from ...files.recording import Recording
from ...streaming.tasks import FORMS, parse_tasks
from .. import options, stream_work
from ..command import PROCESS, command
from ..console import note, track


@command(PROCESS)
def replay(
    context: typer.Context,
    recording: options.RecordingPath,
    process: stream_work.Process = None,
    output: Annotated[
        Destination | None,
        options.written("How the files' names start. Default: as the recording's.", suffixes=None, metavar="STEM"),
    ] = None,
    force: options.Force = False,
) -> None:
    """Run processors over every frame of a recording, as muxcam acquire runs them live."""
    if not process:
        raise InputError(f"Name at least one processor with --process: {FORMS}.")
    # With no bench to make way for, they keep their priority.
    tasks = [replace(task, urgent=True) for task in parse_tasks(process)]
    if output is None:
        output = Destination(recording.with_suffix(""), context.obj)
    elif output.path.is_dir():
        output = output.inside(recording.stem)
    with Recording(recording) as run, stream_work.processing(tasks, output) as stream:
        stream.replay(track(run, len(run), "Processing"))
        if run.flagged:
            note(f"Warning: {describe_flagged(run.flagged)}.")
