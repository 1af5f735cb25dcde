"""Workers on a Dask cluster. Its scheduler gives the jobs of a worker that dies to another."""

import itertools
import time
from collections.abc import Sequence
from concurrent.futures import CancelledError
from typing import Any

from ..core import InputError
from .jobs import Job, Outcomes, attempt

CONNECT_S = 10.0
PATIENCE_S = 120.0
"""How long the cluster may have no workers."""
_POLL_S = 1.0
_IN_FLIGHT = 512


class Cluster:
    def __init__(self, address: str) -> None:
        try:
            import distributed
        except ImportError:
            raise InputError("`scheduler` needs Dask. Install it with: pip install 'muxcam[dask]'") from None
        self._dask, self._address = distributed, address
        try:
            self._client = distributed.Client(address, timeout=CONNECT_S, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Dask scheduler answers at '{address}' ({error}). Give the address that `dask scheduler` prints."
            ) from error

    def run(self, jobs: Sequence[Job]) -> Outcomes:
        waiting = iter(jobs)
        running: dict[Any, Job] = {}
        staffed_s = time.monotonic()
        try:
            while True:
                for job in itertools.islice(waiting, _IN_FLIGHT - len(running)):
                    running[self._client.submit(attempt, job, pure=False)] = job
                if not running:
                    return
                ended = self._some_ended(list(running))
                if ended or self._client.nthreads():
                    staffed_s = time.monotonic()
                elif time.monotonic() - staffed_s > PATIENCE_S:
                    raise self._stopped(f"has had no workers for {PATIENCE_S:g} s")
                for future in ended:
                    yield running.pop(future), self._failure(future)
        except (OSError, CancelledError) as error:
            raise self._stopped("no longer answers") from error

    def close(self) -> None:
        self._client.close()

    def _some_ended(self, futures: list[Any]) -> list[Any]:
        try:
            with self._client.as_current():
                return list(self._dask.wait(futures, _POLL_S, "FIRST_COMPLETED").done)
        except TimeoutError:
            return []

    def _failure(self, future: Any) -> str | None:
        error = future.exception()
        if isinstance(error, self._dask.KilledWorker):
            return "Several workers died while they ran it. It may be damaged, or need more memory."
        if error is not None:
            return f"A worker could not start it ({error}). Install the same muxcam on every worker."
        failure: str | None = future.result()
        return failure

    def _stopped(self, why: str) -> InputError:
        return InputError(f"The cluster at {self._address} {why}. Finished work is kept: run this again to resume.")
