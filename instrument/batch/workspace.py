"""A folder for the intermediate results of work that has several stages."""

import shutil
import tempfile
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
from safetensors.numpy import load_file, save_file

from .. import __version__
from ..files.output import Destination, Guard
from .jobs import Job, fingerprint
from .workers import Workers

Key = TypeVar("Key")
Arrays = dict[str, Any]


class Task(NamedTuple):
    """One piece of work that gives a dictionary of arrays."""

    name: str
    """For reports."""
    compute: Callable[[], Arrays]
    """It travels to a worker, so it is a partial of a module's function."""
    depends_on: tuple[object, ...]
    """Everything that the result depends on, for `fingerprint`."""


class Workspace:
    """Results are named after what they were made from, so a later run with the same `folder` finds and keeps them.

    Without a folder it uses a temporary one. Without workers, tasks run in this process.
    """

    def __init__(self, folder: Path | str | None = None, workers: Workers | None = None) -> None:
        self._temporary = folder is None
        self.folder = Path(tempfile.mkdtemp(prefix="muxcam-") if folder is None else folder).resolve()
        self.folder.mkdir(parents=True, exist_ok=True)
        self._workers, self._version = workers or Workers(1), __version__
        self.failed: dict[str, str] = {}
        """The reason for each task that failed, by name."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._temporary:
            shutil.rmtree(self.folder)

    @property
    def empty(self) -> bool:
        """Whether the folder holds no results."""
        return not any(self.folder.glob("*.safetensors"))

    def run(self, stage: str, tasks: Mapping[Key, Task]) -> dict[Key, Path]:
        """The file of each task that succeeds, for `load`. `stage` is shown beside the progress."""
        jobs = {}
        for key, task in tasks.items():
            name = fingerprint(self._version, stage, *task.depends_on)
            jobs[key] = Job(task.name, self.folder / f"{name}.safetensors", partial(_save, task.compute), name)
        report = self._workers.run(list(jobs.values()), stage)
        self.failed |= report.failed
        return {key: job.output for key, job in jobs.items() if job.finished}

    def share(self, write: Callable[[Path], None], *depends_on: object) -> Path:
        """An HDF5 file that many tasks read, so that it need not travel with each."""
        path = self.folder / f"{fingerprint(self._version, *depends_on)}.h5"
        if not path.exists():
            with _shared(path) as unfinished:
                write(unfinished)
        return path


def load(path: Path) -> Arrays:
    return load_file(path)


def _save(compute: Callable[[], Arrays], output: Path) -> None:
    arrays = {name: np.array(value, order="C") for name, value in compute().items()}
    with _shared(output) as unfinished:
        save_file(arrays, unfinished)


def _shared(path: Path) -> AbstractContextManager[Path]:
    """The name stands for the content, so it does no harm if another run has written the file first."""
    return Destination(path, Guard(force=True, diverted=lambda error: None)).writing()
