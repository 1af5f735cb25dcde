"""The bench's time."""

import time


class Clock:
    """A virtual clock jumps ahead when waited on; a real one sleeps."""

    def __init__(self, realtime: bool) -> None:
        self.realtime = realtime
        self._virtual_s = 0.0
        self._epoch = time.perf_counter()

    def now_s(self) -> float:
        return time.perf_counter() - self._epoch if self.realtime else self._virtual_s

    def wait_until(self, time_s: float) -> None:
        if self.realtime:
            time.sleep(max(0.0, time_s - self.now_s()))
        self._virtual_s = max(self._virtual_s, time_s)
