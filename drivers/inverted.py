"""A lab's own detector whose reading falls as the light rises."""

from dataclasses import replace

import numpy as np

from .arrays import Pixels
from .interfaces import Detector, Readings, Timing
from .receiving import checked_read, checked_snap


class Inverted(Detector):
    def __init__(self, detector: Detector) -> None:
        self.device, self._detector = getattr(detector, "device", detector), detector
        self.limits, self.can_wait = detector.limits, detector.can_wait
        self.identity = f"{detector.identity}, inverted".removeprefix(", ")

    def arm(self, timing: Timing, count: int | None) -> None:
        self._detector.arm(timing, count)

    def read(self, timeout_s: float) -> Readings:
        readings = checked_read(self._detector, timeout_s)
        return replace(readings, values=np.negative(readings.values, dtype=float))

    def snap(self, exposure_s: float) -> Pixels:
        reading = checked_snap(self._detector, exposure_s)
        self.snap_overhead_s = self._detector.snap_overhead_s
        return np.asarray(np.negative(reading, dtype=float))

    def stop(self) -> None:
        self._detector.stop()

    def close(self) -> None:
        self._detector.close()
