"""Runs jobs here, on local processes or on a cluster, and keeps the books."""

import os
from collections.abc import Sequence
from contextlib import closing
from typing import Protocol

from ..core import Closeable, InputError, Progress, ignore
from .jobs import Job, Outcomes, Report, attempt


class Backend(Protocol):
    def run(self, jobs: Sequence[Job]) -> Outcomes: ...

    def close(self) -> None: ...


class Workers(Closeable):
    """`processes` local ones, by default one for each core; with 1, jobs run in this process.

    `scheduler` is the address of a Dask scheduler, whose workers must see the same files under the same paths.
    """

    def __init__(self, processes: int | None = None, scheduler: str | None = None, progress: Progress = ignore):
        if scheduler is not None and processes is not None:
            raise InputError("Give `processes` for local processes or `scheduler` for a cluster, not both.")
        if processes is not None and processes < 1:
            raise InputError(f"The number of workers is at least 1, not {processes}.")
        self._progress = progress
        self._backend: Backend | None = None
        if scheduler is not None:
            from .cluster import Cluster

            self._backend = Cluster(scheduler)
        elif (count := processes or _cores()) > 1:
            from .processes import Processes

            self._backend = Processes(count)

    def run(self, jobs: Sequence[Job], description: str = "Working") -> Report:
        """Do the jobs that are not finished yet. One that fails does not stop the others."""
        report, due = Report(), []
        for job in jobs:
            if job.finished:
                report.kept.append(job.name)
            else:
                job.mark(finished=False)
                due.append(job)
        outcomes = self._backend.run(due) if self._backend else ((job, attempt(job)) for job in due)
        with closing(outcomes):
            self._progress(description, 0, len(due))
            for done, (job, failure) in enumerate(outcomes, 1):
                if failure is None and not job.output.is_file():
                    failure = (
                        f"The worker wrote {job.output}, but it is not here. Use a folder that all machines share."
                    )
                if failure is None:
                    job.mark(finished=True)
                    report.done.append(job.name)
                else:
                    job.stamp.unlink(missing_ok=True)
                    report.failed[job.name] = failure
                self._progress(description, done, len(due))
        _sweep(due)
        return report

    def close(self) -> None:
        """End the local processes, or leave the cluster."""
        if self._backend:
            self._backend.close()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _sweep(jobs: Sequence[Job]) -> None:
    """Removes what killed workers left of these jobs' outputs."""
    outputs = {job.output for job in jobs}
    for folder in {output.parent for output in outputs}:
        for partial in folder.glob(".partial-*-*"):
            if folder / partial.name.split("-", 2)[2] in outputs:
                partial.unlink(missing_ok=True)
