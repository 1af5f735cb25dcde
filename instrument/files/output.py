"""The guard under every writer: a file is replaced only by consent, an input never is, and no result is thrown away."""

import io
import itertools
import os
import secrets
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from ..core import InputError, suppressed

if sys.platform != "win32":
    import fcntl


class DivertedError(InputError):
    """A result could not take its name, and is saved under the one that the message gives."""


def _raise(error: DivertedError) -> None:
    raise error


class Guard:
    """One job's inputs and outputs. `diverted` hears of each result that had to take another name."""

    def __init__(self, force: bool = False, diverted: Callable[[DivertedError], object] = _raise) -> None:
        self.force, self.diverted = force, diverted
        self._inputs: set[tuple[int, int]] = set()
        self._outputs: dict[str, Path] = {}

    def protect(self, inputs: Iterable[Path | str | None]) -> None:
        """These are never replaced. Any that name no file are passed over."""
        self._inputs.update(found[:2] for name in inputs if name and (found := _state(Path(name))))
        for path in self._outputs.values():
            self._check_not_input(path)

    def admit(self, path: Path, force: bool) -> None:
        if path.is_dir():
            raise InputError(f"{path} is a folder. Give a file name.")
        self._check_not_input(path)
        if path.exists() and not force:
            raise InputError(f"{path} already exists. Choose another name, or give `force=True` to replace it.")
        # Compared without case, as Windows would.
        if (key := str(path.resolve()).casefold()) in self._outputs:
            raise InputError(f"Two results would both be saved as {path}. Give them different names.")
        self._outputs[key] = path

    def _check_not_input(self, path: Path) -> None:
        if (found := _state(path)) and found[:2] in self._inputs:
            raise InputError(f"{path} is also an input. Choose another name for the output.")


class Destination:
    """Where a result goes. `claim` it before the work starts, and then use `writing` or `open`."""

    def __init__(self, path: Path | str, guard: Guard | None = None, force: bool = False) -> None:
        self.path = Path(path)
        """Where the result really is, once it has been written."""
        self.guard = guard or Guard(force)
        self._force = force or self.guard.force
        self.written = self._claimed = False
        self._replaces: tuple[int, ...] | None = None

    def __str__(self) -> str:
        return str(self.path)

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    def beside(self, name: str) -> "Destination":
        return Destination(self.path.with_name(name), self.guard, self._force)

    def inside(self, name: Path | str) -> "Destination":
        return Destination(self.path / name, self.guard, self._force)

    def claim(self, suffixes: Sequence[str] = ()) -> Self:
        """Refuses a name that may not or cannot be written, and makes its folder."""
        if suffixes and self.suffix not in suffixes:
            raise InputError(f"Cannot write {self}: its name must end in {', '.join(suffixes)}.")
        if not self._claimed:
            self.guard.admit(self.path, self._force)
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self._partial() as trial:
                trial.touch()
            self._claimed, self._replaces = True, _state(self.path)
        return self

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """A temporary name with the same suffix. If the block succeeds, that file takes its place, whole."""
        with self.claim()._partial() as partial:
            yield partial
            diversion = self._publish(partial)
        self.written, self._replaces = True, _state(self.path)
        if diversion:
            self.guard.diverted(diversion)

    def open(self, start: bytes = b"") -> io.FileIO:
        """For a file that grows: it holds `start`, and no other writer replaces it while it is open."""
        with self.writing() as partial:
            partial.write_bytes(start)
        file = io.FileIO(self.path, "r+")
        if sys.platform != "win32":
            # Windows replaces no open file. Elsewhere this lock says so, and a name lasts once its folder is synced.
            with suppressed(OSError):
                fcntl.flock(file, fcntl.LOCK_SH)
            with suppressed(OSError):
                _sync(self.path.parent, os.O_RDONLY)
        file.seek(0, os.SEEK_END)
        return file

    def remove(self) -> None:
        """Deletes the file that this one was allowed to replace."""
        if self.claim()._replaces and not self._obstacle():
            self.path.unlink(missing_ok=True)
            self._replaces = None

    @contextmanager
    def _partial(self) -> Iterator[Path]:
        partial = self.path.with_name(f".partial-{secrets.token_hex(4)}-{self.path.name}")
        try:
            yield partial
        except OSError as error:
            if error.filename not in (None, str(partial)) or error.errno is None:
                raise
            raise OSError(error.errno, error.strerror, str(self)) from error
        finally:
            with suppressed(OSError):
                partial.unlink()

    def _publish(self, partial: Path) -> DivertedError | None:
        if self._replaces:
            # Or a power cut could leave neither the old file nor the new one.
            _sync(partial, os.O_RDWR)
        if not (obstacle := self._obstacle()):
            try:
                _move(partial, self.path, over=self._replaces is not None and self.path.exists())
            except OSError as error:
                obstacle = f"could not be replaced ({error.strerror or error}). Another program may hold it open"
            else:
                return None
        wanted, self.path = self.path, free_name(self.path, taken=True)
        partial.rename(self.path)
        return DivertedError(f"{wanted} {obstacle}. The result is saved as {self.path}.")

    def _obstacle(self) -> str | None:
        if (found := _state(self.path)) is None:
            return None
        if found != self._replaces:
            return "was written by another program in the meantime"
        return "is in use by another program" if _is_locked(self.path) else None


Target = Destination | Path | str
"""What a writer takes. A plain name is never replaced without `force`."""


def destination(target: Target, force: bool = False) -> Destination:
    """A `Destination` knows already whether it may replace a file."""
    return target if isinstance(target, Destination) else Destination(target, force=force)


def free_name(path: Path, taken: bool = False) -> Path:
    """The first of NAME, NAME-2, NAME-3 and so on that no file has. `taken` rules out the first."""
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    return next(name for name in itertools.chain([] if taken else [path], numbered) if not os.path.lexists(name))


def _move(source: Path, target: Path, over: bool) -> None:
    if over:
        source.replace(target)
        return
    # Of two programs that both found the name free, only one can create it.
    target.touch(exist_ok=False)
    try:
        source.replace(target)
    except OSError:
        target.unlink()
        raise


def _state(path: Path) -> tuple[int, int, int, int] | None:
    """Which file has this name, and then what shows a change to it."""
    try:
        found = path.stat()
    except (OSError, ValueError):
        return None
    return found.st_dev, found.st_ino or hash(path.resolve()), found.st_size, found.st_mtime_ns


def _is_locked(path: Path) -> bool:
    if sys.platform != "win32":
        try:
            with path.open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            return isinstance(error, BlockingIOError)
    return False


def _sync(path: Path, mode: int) -> None:
    handle = os.open(path, mode)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)


RECORDING_SUFFIXES = (".h5", ".hdf5")
VIDEO_SUFFIXES = (".avi", ".mp4", ".m4v", ".mov", ".mkv", ".mpg", ".mts", ".webm", ".wmv", ".flv", ".gif", ".npy")
CSV = (".csv",)
MP4 = (".mp4",)
PLOT_SUFFIXES = (".png", ".pdf", ".svg")
