"""muxcam batch reconstruct and classify"""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import typer

from ...actions import Clip, classify_all
from ...actions.model_file import load_actions
from ...batch import Workers, reconstruct_all
from ...batch.reconstruction import FORMATS, find_files
from ...core import InputError, plural
from ...files.output import CSV, RECORDING_SUFFIXES, VIDEO_SUFFIXES, Destination
from ...files.writers import save_table
from .. import options
from ..batch_work import Scheduler, WorkerCount, WorkOptions, report_failures
from ..command import command
from ..console import note, say, showing_progress
from ..recognition_work import ModelPath, Views, parse_views

Sources = Annotated[list[Path], typer.Argument(metavar="FILES", help="Files, wildcards, or folders to search.")]


@command("batch")
def reconstruct(
    sources: Sources,
    output: Annotated[Destination, options.folder("The folder for the results.")],
    method: options.Method = None,
    kind: Annotated[str, typer.Option("--format", help=f"One of {', '.join(FORMATS)}.")] = FORMATS[0],
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
    force: Annotated[bool, typer.Option("--force", help="Make every result again, and replace other files.")] = False,
    *,
    method_options: options.MethodOptions,
) -> None:
    """Reconstruct many recordings. Run it again to resume."""
    with showing_progress() as progress, Workers(workers, scheduler, progress) as team:
        report = reconstruct_all(sources, output.path, method, kind, team, force, **method_options)
    say(f"Saved {plural(len(report.done), 'result')} in {output}, and kept {len(report.kept):,} from before.")
    _finish(report.failed, "recording", "Run it again")


@command("batch")
def classify(
    sources: Sources,
    model: ModelPath,
    output: Annotated[Destination, options.written("CSV: each clip's label and score.", suffixes=CSV)],
    view: Views = None,
    force: options.Force = False,
    *,
    space_for: WorkOptions,
) -> None:
    """Name the action in many recordings or videos. Run it again to resume."""
    loaded = load_actions(model).seen_from(*parse_views(view))
    clips = [
        Clip(path.absolute())
        for path in find_files(sources, RECORDING_SUFFIXES + VIDEO_SUFFIXES)
        if not path.samefile(model)
    ]
    output.guard.protect(path for clip in clips for path in clip.files)
    with space_for(output) as space:
        answers = classify_all(clips, loaded, space)
        rows = [
            (clip.name, answers[clip].label, answers[clip].score, None)
            if clip in answers
            else (clip.name, None, None, space.failed[clip.name])
            for clip in clips
        ]
        for clip, answer in answers.items():
            if answer.warning:
                note(f"Warning: {clip.name}: {answer.warning}")
        save_table(output, ("clip", "label", "score", "error"), rows)
    say(f"Saved the labels of {plural(len(answers), 'clip')} to {output}.")
    _finish(space.failed, "clip", "Run it again with --force")


def _finish(failed: Mapping[str, str], noun: str, remedy: str) -> None:
    report_failures(failed, noun)
    if failed:
        raise InputError(f"The batch is incomplete. {remedy} to retry only the {plural(len(failed), noun)} above.")
