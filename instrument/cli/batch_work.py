"""What the commands that run batch work share."""

import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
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


def _work_options(
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
    work: Annotated[Path | None, typer.Option(help="A folder in which to keep finished clips, for good.")] = None,
) -> Callable[[Destination], AbstractContextManager[Workspace]]:
    @contextmanager
    def opened(output: Destination) -> Iterator[Workspace]:
        """By default a hidden folder beside the output, which stays until a run has finished every clip."""
        with showing_progress() as progress, Workers(workers, scheduler, progress) as team:
            space, complete = Workspace(work or output.path.with_name(f".{output.path.name}.work"), team), False
            try:
                yield space
                complete = not space.failed
            finally:
                if work is None and (complete or space.empty):
                    shutil.rmtree(space.folder)

    return opened


WorkOptions = Annotated[Callable[[Destination], AbstractContextManager[Workspace]], _work_options]


def report_failures(failed: Mapping[str, str], noun: str) -> None:
    if failed:
        note(f"Warning: {plural(len(failed), noun)} could not be used.")
    for name, reason in failed.items():
        note(f"  {name}: {reason}")
