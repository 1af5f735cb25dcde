"""Records on a thread of its own, so that a pause of the disk is no pause of the devices."""

import threading
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from queue import SimpleQueue

from ...drivers import BenchError
from ..bench.acquisition import Capture
from ..core import Frame
from ..files.output import Target
from ..files.recording import Raw, Recorder, Setup
from .worker import POLL_S

BACKLOG_BYTES = 2**28
_OVERHEAD_BYTES = 2048
"""What Python itself takes to hold a frame, which is most of a small one."""


class DiskTooSlowError(BenchError):
    """Frames arrive faster than they can be written. Those that have arrived are still saved."""


class QueuedRecorder:
    """Made by `Stream.record`. Every frame that `put` is given reaches the file, unless a write fails."""

    def __init__(
        self,
        path: Target,
        force: bool = False,
        backlog_bytes: int = BACKLOG_BYTES,
        frames: int | None = None,
        notes: Mapping[str, str | float] | None = None,
    ) -> None:
        self._recorder = Recorder(path, force)
        self._most, self._notes = frames, dict(notes or {})
        self._noted: tuple[Setup, Setup] | None = None
        self.numbers = range(0)
        """In the stream, of the frames that it has taken."""
        self.error: Exception | None = None
        """Why a write failed."""
        self._backlog_bytes = backlog_bytes
        self._queue: SimpleQueue[tuple[Frame, Setup, Raw | None] | None] = SimpleQueue()
        # Each total has one thread that adds to it, so they need no lock.
        self._put_bytes = self._written_bytes = 0
        self._closed = threading.Event()
        threading.Thread(target=self._write, name="recorder", daemon=True).start()

    @property
    def path(self) -> Path:
        """Where the recording is written."""
        return self._recorder.path

    @property
    def saved(self) -> int:
        """Frames that are safely in the file."""
        return self._recorder.saved

    @property
    def complete(self) -> bool:
        """Whether it has all the frames that it was made for, and takes no more."""
        return len(self.numbers) == self._most

    def has_room(self) -> bool:
        """The backlog may be one frame over its limit, however large a frame is."""
        return self._put_bytes - self._written_bytes <= self._backlog_bytes or self._queue.empty()

    def check(self) -> None:
        """Raise the error of a write that failed, if there was one."""
        if self.error is not None:
            raise self.error

    def put(self, capture: Capture) -> None:
        """Queue a frame for the disk."""
        self.check()
        if self.complete:
            return
        # A new `Setup` would start a new segment.
        if self._noted is None or self._noted[0] is not capture.setup:
            self._noted = capture.setup, replace(capture.setup, notes={**capture.setup.notes, **self._notes})
        self.numbers = range(self.numbers.start if self.numbers else capture.frame.index, capture.frame.index + 1)
        full = not self.has_room()
        # A copy, in case a processor writes into its frame.
        frame = capture.frame.copy()
        self._put_bytes += _size(frame, capture.raw)
        self._queue.put((frame, self._noted[1], capture.raw))
        if full:
            raw = "leave out the raw frames, " * (capture.raw is not None)
            raise DiskTooSlowError(
                f"The disk cannot keep up, so the run was stopped. {self.path} keeps every frame up to this point. "
                f"Record to a faster local disk, {raw}or slow the frames down by averaging."
            )

    def finish(self) -> None:
        """Write what is left and close the file, in the background."""
        self._queue.put(None)

    def closed(self, timeout_s: float = 0.0) -> bool:
        """Whether the file is closed, after waiting up to `timeout_s` for that."""
        return self._closed.wait(timeout_s)

    def close(self) -> None:
        """Write what is left, and wait until the file is closed."""
        self.finish()
        while not self.closed(POLL_S):
            pass

    def _write(self) -> None:
        try:
            with self._recorder:
                for frame, setup, raw in iter(self._queue.get, None):
                    # A backlog is committed in batches, which is how it shrinks.
                    self._recorder.write(frame, setup, raw, self._queue.empty())
                    self._written_bytes += _size(frame, raw)
        except Exception as error:
            self.error = error
        finally:
            self._closed.set()


def _size(frame: Frame, raw: Raw | None) -> int:
    return _OVERHEAD_BYTES + frame.readings.nbytes + frame.variance.nbytes + (int(raw.frames.nbytes) if raw else 0)
