"""What the commands that run batch work share."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from ..batch import Workers, Workspace
from ..core import plural
from ..files.output import Destination
from .console import note, showing_progress

WorkerCount = Annotated[int | None, typer.Option("--workers", help="Local processes. By default, one for each core.")]
Scheduler = Annotated[
    str | None, typer.Option("--scheduler", help="The address of a Dask scheduler, to work on its cluster.")
]
WorkFolder = Annotated[
    Path | None, typer.Option("--work", help="A folder in which to keep finished clips, even after success.")
]


@contextmanager
def open_workspace(
    output: Destination, folder: Path | None, count: int | None, scheduler: str | None
) -> Iterator[Workspace]:
    """By default a hidden folder beside the output, which stays until a run has finished every clip."""
    with showing_progress() as progress, Workers(count, scheduler, progress) as workers:
        space, complete = Workspace(folder or output.path.with_name(f".{output.path.name}.work"), workers), False
        try:
            yield space
            complete = not space.failed
        finally:
            if folder is None and (complete or space.empty):
                shutil.rmtree(space.folder)


def report_failures(failed: Mapping[str, str], noun: str) -> None:
    if failed:
        note(f"Warning: {plural(len(failed), noun)} could not be used.")
    for name, reason in failed.items():
        note(f"  {name}: {reason}")
