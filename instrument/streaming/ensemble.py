"""Several benches that acquire together. It loads numba."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from queue import Empty, SimpleQueue

from ..bench.acquisition import Acquisition
from ..core import Frame, ignore
from ..files.output import Target
from ..pose.pairing import paired
from .stream import Clock, Stream
from .worker import POLL_S, Arrival


class _StoppedError(Exception):
    """Another bench failed, or the caller gave up."""


def acquire_together(
    runs: Sequence[Acquisition],
    paths: Sequence[Target],
    seconds: float,
    stream: Stream | None = None,
    waiting: Callable[[], object] = ignore,
) -> int:
    """Records each run on a thread of its own, with its times on one clock. Returns the number of frames that paired.

    The `stream`'s processors get a tuple with each bench's nearest frame, for every frame of the slowest. If one bench
    fails or `waiting` raises, all stop, and keep what they have recorded.
    """
    clock, stop, stream = Clock(), threading.Event(), stream or Stream()
    queues: list[SimpleQueue[Frame | None]] = [SimpleQueue() for _ in runs]
    patient = all(run.playback.detector.can_wait for run in runs)

    def go_on(*_: object) -> None:
        if stop.is_set():
            raise _StoppedError

    def work(run: Acquisition, own: Stream, queue: SimpleQueue[Frame | None]) -> None:
        try:
            own.acquire(run, run.frames_in(seconds), go_on, lambda capture: queue.put(capture.frame))
        except _StoppedError:
            pass
        except BaseException:
            stop.set()
            raise
        finally:
            queue.put(None)

    def take(queue: SimpleQueue[Frame | None]) -> Frame | None:
        while True:
            waiting()
            try:
                return queue.get(timeout=POLL_S)
            except Empty:
                pass

    with ExitStack() as stack:
        streams = [stack.enter_context(Stream(clock=clock)) for _ in runs]
        for own, path in zip(streams, paths, strict=True):
            own.record(path)
        pool = stack.enter_context(ThreadPoolExecutor(len(runs), "bench"))
        stack.callback(stop.set)
        jobs = [pool.submit(work, *each) for each in zip(runs, streams, queues, strict=True)]
        periods_s, count = [run.exposing_s() for run in runs], 0
        arriving = [iter(partial(take, queue), None) for queue in queues]
        for frames in paired(arriving, lambda frame: float(frame.times_s.mean()), periods_s):
            stream.push(Arrival(frames[periods_s.index(max(periods_s))].index, frames))
            count += 1
            if patient:
                stream.wait(waiting)
        for job in jobs:
            job.result()
    stream.wait(waiting)
    return count
