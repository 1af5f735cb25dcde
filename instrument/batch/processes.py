"""Local worker processes. Each has a pool to itself, so that one which dies takes no other job with it."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool

import cv2
from threadpoolctl import threadpool_limits

from .jobs import Job, Outcomes, attempt


class Processes:
    def __init__(self, count: int) -> None:
        # A pool starts its process with its first job. The last in the list is the first to be used.
        self._pools = [_pool() for _ in range(count)]

    def run(self, jobs: Sequence[Job]) -> Outcomes:
        waiting, died = deque(jobs), set[Job]()
        idle = list(range(len(self._pools)))
        running: dict[Future[str | None], tuple[Job, int]] = {}
        while waiting or running:
            while waiting and idle:
                job, place = waiting.popleft(), idle.pop()
                running[self._submit(job, place)] = job, place
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                job, place = running.pop(future)
                idle.append(place)
                if not isinstance(future.exception(), BrokenProcessPool):
                    yield job, future.result()
                elif job in died:
                    yield job, "Its process died twice. It may be damaged, or need more memory: try fewer `processes`."
                else:
                    died.add(job)
                    waiting.append(job)

    def close(self) -> None:
        for pool in self._pools:
            pool.shutdown(cancel_futures=True)

    def _submit(self, job: Job, place: int) -> Future[str | None]:
        try:
            return self._pools[place].submit(attempt, job)
        except BrokenProcessPool:
            self._pools[place].shutdown()
            self._pools[place] = _pool()
            return self._pools[place].submit(attempt, job)


def _pool() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _prepare)


def _prepare() -> None:
    """One thread each, since the processes already fill the cores."""
    os.environ["OMP_NUM_THREADS"] = "1"
    threadpool_limits(1)
    cv2.setNumThreads(1)
    # Ctrl-C reaches every process, and a worker should go without a traceback.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=_leave_with_parent, daemon=True).start()


def _leave_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
