"""One source of frames, shared by a recorder and any number of processors."""

import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

from ..bench.acquisition import Acquisition, Capture
from ..core import LOG, Closeable, Flag, InputError, Processor, Progress, explain, ignore
from ..core.process_settings import SharedSetting
from ..files.output import Target
from .recorder import BACKLOG_BYTES, QueuedRecorder
from .worker import POLL_S, Arrival, Deliver, Worker

_SWITCH_S = 2e-4
_MOST_EARLIER = 64


@dataclass(frozen=True)
class Clock:
    started: datetime = field(default_factory=lambda: datetime.now(UTC))
    started_s: float = field(default_factory=time.perf_counter)


def describe_failure(worker: Worker) -> str:
    return f"The processor '{worker.name}' stopped: {explain(worker.error)}"


def _log_failure(worker: Worker) -> None:
    LOG.error(describe_failure(worker), exc_info=worker.error)


class Stream(Closeable):
    """Gives each frame to a recorder and to any number of processors, which run side by side.

    They may be started and stopped from any thread, while frames flow. `failed` hears of a processor that raised, on
    that processor's thread. The others go on.
    """

    def __init__(self, failed: Callable[[Worker], object] = _log_failure, clock: Clock | None = None) -> None:
        """Streams with one `clock` count their frames' times from the same moment."""
        self.workers: tuple[Worker, ...] = ()
        self.recorder: QueuedRecorder | None = None
        self.latest: Arrival | None = None
        self.capture: Capture | None = None
        """The latest from a bench."""
        self.frames = self.flagged = 0
        """Acquired so far, and how many of those were flagged."""
        self._failed = failed
        self._lock = threading.Lock()
        self._clock, self._is_shared = clock, clock is not None
        self._ended_s = 0.0

    def add(
        self,
        processor: Processor[Any, Any],
        deliver: Deliver | None = None,
        name: str | None = None,
        first: Arrival | None = None,
    ) -> Worker:
        """`deliver` gets each `Result`, on the processor's thread. `first` is an earlier frame to start on."""
        worker = Worker(name or type(processor).__name__, processor, deliver, self._failed)
        with self._lock:
            if first is not None:
                worker.offer(first)
            self.workers = (*self.workers, worker)
        return worker

    def remove(self, worker: Worker) -> None:
        """Stop a processor that `add` started."""
        worker.close()
        with self._lock:
            self.workers = tuple(other for other in self.workers if other is not worker)

    def record(
        self,
        path: Target,
        force: bool = False,
        backlog_bytes: int = BACKLOG_BYTES,
        *,
        frames: int | None = None,
        notes: Mapping[str, str | float] | None = None,
    ) -> QueuedRecorder:
        """Record every frame from now on, or the next `frames`. Up to `backlog_bytes` of them may wait for the disk."""
        if self.recorder is not None:
            raise InputError(f"The stream is already recording to {self.recorder.path}. Stop that first.")
        self.recorder = recorder = QueuedRecorder(path, force, backlog_bytes, frames, notes)
        return recorder

    def stop_recording(self, wait: bool = True) -> None:
        """Without `wait`, the caller must see the recorder close, and check its `error`."""
        with self._lock:
            recorder, self.recorder = self.recorder, None
        if recorder is not None:
            recorder.finish()
            if wait:
                recorder.close()
                recorder.check()

    def acquire(
        self,
        run: Acquisition,
        count: int | None = None,
        progress: Progress = ignore,
        each: Callable[[Capture], object] = ignore,
    ) -> None:
        """Take `count` frames, or go on until `progress` or `each` raises. `each` sees a frame before anything else.

        A detector that `can_wait` does so for the disk and the processors, so nothing is skipped.
        """
        patient = run.playback.detector.can_wait

        def watched(stage: str, done: int, total: int) -> None:
            self._check_recorder()
            progress(stage, done, total)

        clock = self._clock = self._clock or Clock()
        first, offset_s = self.frames, max(self._ended_s, time.perf_counter() - clock.started_s) * bool(self.frames)
        with _QUICK_SWITCHING, closing(run.captures(count, watched, continuous=True)) as captures:
            for capture in captures:
                if self._is_shared and not patient and not capture.frame.index:
                    # Each bench begins when its own upload is over.
                    offset_s = max(offset_s, capture.received_s - capture.frame.times_s[1] - clock.started_s)
                capture = _shifted(capture, first, offset_s, clock.started)
                each(capture)
                if patient:
                    self.wait(lambda: progress("expose", len(run.playback.shown), len(run.playback.shown)))
                self._take(capture)
        self.wait()

    def replay(self, frames: Iterable[Any]) -> None:
        """Give every frame, of a recording for instance, to every processor."""
        for number, frame in enumerate(frames):
            self.push(Arrival(number, frame))
            self.wait()

    def push(self, arrival: Arrival) -> None:
        """Offer one frame to the processors, and return at once."""
        with self._lock:
            last, fps = self.latest, getattr(arrival.frame, "schedule_fps", None)
            if fps and last and last.number + 1 == arrival.number and last.frame.schedule_fps == fps:
                arrival = replace(arrival, earlier=(*last.earlier[1 - _MOST_EARLIER :], last.frame))
            for worker in self.workers:
                worker.offer(arrival)
            self.latest = arrival

    def idle(self, timeout_s: float = 0.0) -> bool:
        """Whether no processor has work left, after waiting up to `timeout_s` for each."""
        return all(worker.idle(timeout_s) for worker in self.workers)

    def wait(self, waiting: Callable[[], object] = ignore) -> None:
        """Until the processors are idle, and the recorder has room. `waiting` may raise, to give up."""
        while not self.idle(POLL_S):
            waiting()
        while (recorder := self.recorder) is not None and not recorder.has_room():
            recorder.check()
            recorder.closed(POLL_S)
            waiting()

    def close(self) -> None:
        """Stop the processors, and finish the recording."""
        for worker in self.workers:
            worker.close()
        self.stop_recording()

    def _take(self, capture: Capture) -> None:
        self.capture, self._ended_s = capture, float(capture.frame.times_s[1])
        self.frames += 1
        self.flagged += capture.frame.flags != Flag.NONE
        try:
            with self._lock:
                if self.recorder is not None:
                    self.recorder.put(capture)
        finally:
            self.push(Arrival(capture.frame.index, capture.frame, capture.received_s))

    def _check_recorder(self) -> None:
        if (recorder := self.recorder) is not None:
            recorder.check()


def _shifted(capture: Capture, first: int, offset_s: float, run_start: datetime) -> Capture:
    """Numbers and times run on through a change of settings."""
    frame, raw = capture.frame, capture.raw
    frame = replace(frame, index=first + frame.index, times_s=frame.times_s + offset_s, run_start=run_start)
    return replace(capture, frame=frame, raw=raw and replace(raw, times_s=raw.times_s + offset_s))


@contextmanager
def _quick_switching() -> Iterator[None]:
    """After each NumPy call, acquisition waits this long for a thread that is busy in Python. It is usually 5 ms.

    The setting belongs to the whole process, so the last stream to finish puts it back.
    """
    usual_s = sys.getswitchinterval()
    sys.setswitchinterval(_SWITCH_S)
    try:
        yield
    finally:
        # It is stored in whole microseconds, rounded down.
        sys.setswitchinterval(usual_s + 1e-7)


_QUICK_SWITCHING = SharedSetting(_quick_switching)
