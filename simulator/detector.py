"""The receiving end of the trigger line, shared by the camera and the photodiode, with its faults."""

import math
from abc import abstractmethod
from typing import Literal

import numpy as np

from ..drivers import Detector, DeviceDisconnectedError, Readings, Timing
from ..drivers.arrays import BoolArray, FloatArray, IntArray, Pixels
from ..drivers.polling import armed
from ..drivers.timing import check_exposure
from .clock import Clock
from .disturbances import Disturbances
from .dmd import Run, SimulatedDmd
from .settings import FaultSettings
from .stage import Stage

FaultKind = Literal["lost", "extra", "failed", "disconnect"]

_IDLE_POLL_S = 0.002
_BATCH_S = 0.008


class SimulatedDetector(Detector):
    batch: int
    """The most readings that one `read` makes."""

    def __init__(self, dmd: SimulatedDmd, stage: Stage, clock: Clock, timestamps: bool) -> None:
        self.cable_connected, self.can_wait = True, not clock.realtime
        self.exposures = 0
        """Readings made so far."""
        self._dmd, self._stage, self._clock, self._timestamps = dmd, stage, clock, timestamps
        self._timing: Timing | None = None
        self._faults: dict[int, FaultKind] = {}
        self.triggers = 0
        """Received so far, or lost on the way."""
        self.disturbances = Disturbances(FaultSettings(), 0)
        self._unplugged = False

    @abstractmethod
    def _expose(
        self, run: Run | None, triggers: IntArray, numbers: IntArray, times_s: FloatArray, timing: Timing
    ) -> Pixels:
        """Readings (k, h, w) for these triggers of `run`, or of the held image if there is no run.

        `numbers` count the same triggers since the detector was made.
        """

    def _light(self, numbers: IntArray, times_s: FloatArray, exposure_s: float) -> tuple[FloatArray, FloatArray]:
        """In each exposure: the lamp's brightness, and the stray light as a share of white."""
        lamp, room = self._stage.lamp(times_s, exposure_s), self._stage.room_light(times_s, exposure_s)
        return lamp * self.disturbances.lamp(numbers), room + self.disturbances.room(numbers)

    @property
    def armed(self) -> bool:
        return self._timing is not None

    def inject(self, kind: FaultKind, after: int = 0) -> None:
        """A fault at the trigger that follows `after` more."""
        self._faults[self.triggers + after] = kind

    def arm(self, timing: Timing, count: int | None) -> None:
        self._check_plugged_in()
        check_exposure(self.limits, timing.exposure_s)
        self._timing, self._wanted = timing, math.inf if count is None else count
        self._run, self._next = self._dmd.run, 0
        if self._run:
            self._next = math.ceil((self._clock.now_s() - self._run.start_s) / self._run.timing.period_s)

    def stop(self) -> None:
        self._timing = None

    def close(self) -> None:
        self.stop()

    def snap(self, exposure_s: float) -> Pixels:
        self._check_plugged_in()
        check_exposure(self.limits, exposure_s)
        start_s = self._clock.now_s()
        self._clock.wait_until(start_s + max(exposure_s, self.limits.shortest_period_s))
        self.exposures += 1
        numbers, timing = np.array([self.triggers]), Timing(exposure_s, exposure_s)
        return np.asarray(self._expose(None, np.zeros(1, int), numbers, np.array([start_s]), timing)[0])

    def read(self, timeout_s: float) -> Readings:
        self._check_plugged_in()
        timing, deadline_s = armed(self._timing), self._clock.now_s() + timeout_s
        while (run := self._dmd.run) is None or not (triggers := self._due(run, timing, deadline_s)).size:
            if self._clock.now_s() >= deadline_s:
                return Readings.none(self.limits.shape)
            self._clock.wait_until(min(deadline_s, self._clock.now_s() + _IDLE_POLL_S))
        triggers, numbers, late, failed = self._with_faults(triggers)
        times_s = run.start_s + (triggers + late / 2) * run.timing.period_s
        if not triggers.size:
            return self.read(timeout_s)
        values = self._expose(run, triggers, numbers, times_s + timing.delay_s, timing)
        values[failed] = 0
        self._wanted -= len(values)
        self.exposures += len(values)
        return Readings(values, times_s if self._timestamps else None, failed)

    def _due(self, run: Run, timing: Timing, deadline_s: float) -> IntArray:
        """The next triggers whose exposures have ended, waiting for the first if it ends by the deadline."""
        if run is not self._run:
            self._run, self._next = run, 0
        period_s, length = run.timing.period_s, len(run.playlist)
        # Triggers that come while the detector is busy are lost without a sign.
        busy_s = max(timing.show_s + self.limits.gap_s, self.limits.shortest_period_s)
        stride = math.ceil(busy_s / period_s - 1e-6)
        # A batch stays within one loop of the list, so nothing is read ahead of the pass in hand.
        end = (self._next // length + 1) * length if run.loop else length
        triggers = np.arange(self._next, end, stride)[: int(min(self.batch, self._wanted))]
        ends_s = run.start_s + triggers * period_s + timing.show_s
        if not self.cable_connected or not triggers.size or ends_s[0] > deadline_s:
            return triggers[:0]
        # Like a real driver, it hands over fast readings a few milliseconds' worth at a time.
        self._clock.wait_until(
            ends_s[np.searchsorted(ends_s, ends_s[0] + _BATCH_S) - 1 if self._clock.realtime else -1]
        )
        triggers = triggers[: max(1, np.searchsorted(ends_s, self._clock.now_s(), "right"))]
        self._next = int(triggers[-1]) + stride
        return triggers

    def _with_faults(self, triggers: IntArray) -> tuple[IntArray, IntArray, BoolArray, BoolArray]:
        """The triggers as received, their numbers, which of them are false ones, and which give failed readings."""
        copies, failed = np.ones(len(triggers), int), np.zeros(len(triggers), bool)
        first, self.triggers = self.triggers, self.triggers + len(triggers)
        for number in [number for number in self._faults if number < self.triggers]:
            kind = self._faults.pop(number)
            self._unplugged |= kind == "disconnect"
            copies[number - first] = {"lost": 0, "extra": 2}.get(kind, 1)
            failed[number - first] = kind == "failed"
        self._check_plugged_in()
        received = np.repeat(np.arange(len(triggers)), copies)[: int(min(copies.sum(), self._wanted))]
        return triggers[received], first + received, np.diff(received, prepend=-1) == 0, failed[received]

    def _check_plugged_in(self) -> None:
        if self._unplugged:
            raise DeviceDisconnectedError("The detector was unplugged. Plug it in again and reopen the bench.")
