"""A job writes one file. A stamp beside it records what the file was made from, which is how a rerun resumes."""

import hashlib
from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ..core import LOG, MuxcamError, explain

STAMPS = ".muxcam-batch"


@dataclass(frozen=True, eq=False)
class Job:
    """One piece of work that writes one file."""

    name: str
    """For reports."""
    output: Path
    """Absolute, since a worker may have another current folder."""
    write: Callable[[Path], None]
    """Writes `output`, whole or not at all. It travels to a worker, so it is a module's function or a partial."""
    key: str
    """A `fingerprint` of everything that the output depends on."""

    @property
    def stamp(self) -> Path:
        """The file that notes what made the output."""
        return self.output.parent / STAMPS / f"{self.output.name}.key"

    @property
    def finished(self) -> bool:
        """Whether the output was made from these inputs, and has not changed since."""
        return self.output.is_file() and self.stamp.is_file() and self.stamp.read_bytes() == self._seal()

    @property
    def foreign(self) -> bool:
        """The output exists, and is neither this job's result nor what an interrupted try at it left."""
        begun = self.stamp.is_file() and self.stamp.read_bytes() == self.key.encode()
        return self.output.exists() and not (self.finished or begun)

    def mark(self, finished: bool) -> None:
        """Note that the job has begun, or that it is `finished`."""
        self.stamp.parent.mkdir(parents=True, exist_ok=True)
        self.stamp.write_bytes(self._seal() if finished else self.key.encode())

    def _seal(self) -> bytes:
        return f"{self.key} {self.output.stat().st_size}".encode()


@dataclass(frozen=True)
class Report:
    """Jobs by name."""

    done: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)
    """Finished by an earlier run."""
    failed: dict[str, str] = field(default_factory=dict)
    """With the reason for each."""


Outcomes = Generator[tuple[Job, str | None], None, None]
"""Each job as it ends, with why it failed or None."""


def attempt(job: Job) -> str | None:
    """Runs on a worker. Returns why the job failed, or None."""
    try:
        job.write(job.output)
    except Exception as error:
        if not isinstance(error, MuxcamError | OSError):
            LOG.exception("%s failed.", job.name)
        return explain(error)
    return None


def fingerprint(*parts: object) -> str:
    """Arrays count by their values, files and folders by name, size and time, and anything else by its repr."""
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            digest.update(repr((part.shape, part.dtype)).encode())
            digest.update(np.ascontiguousarray(part).data)
        elif isinstance(part, Path):
            files = sorted(part.iterdir()) if part.is_dir() else [part]
            found = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files if file.exists()]
            digest.update(ascii((str(part.resolve()), found)).encode())
        else:
            digest.update(ascii(part).encode())
    return digest.hexdigest()[:24]
