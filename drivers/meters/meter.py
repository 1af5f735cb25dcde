"""What the meters share. Each is polled while it runs: a query that waits for the end would hang on a lost trigger."""

from abc import abstractmethod
from collections.abc import Callable
from contextlib import ExitStack, closing
from typing import ClassVar

from pydantic import NonNegativeFloat, PositiveFloat

from ..arrays import Pixels
from ..errors import DeviceError, DeviceTimeoutError
from ..events import suppressed
from ..interfaces import Detector, DetectorLimits, Readings, Timing
from ..polling import armed, poll
from ..timing import check_exposure
from ..volts import Amplifier
from .scpi import Scpi

Fetch = Callable[[], Readings]
"""The readings that are new since the last call."""

_POLL_S = 0.005


class Meter(Detector):
    models: ClassVar[tuple[str, ...]]
    snap_overhead_s = 2 * _POLL_S

    def __init__(
        self,
        resource: str,
        range_v: PositiveFloat = 10.0,
        clips_v: PositiveFloat | None = None,
        inverted: bool = False,
        dead_time_s: NonNegativeFloat = 0.002,
        visa_library: str = "@py",
        timeout_s: PositiveFloat = 5.0,
    ) -> None:
        """No maker states the time from the end of one reading until the next trigger is taken, so it is a setting."""
        self._amplifier, self._timeout_s = Amplifier(range_v, clips_v, inverted), timeout_s
        self._fetch: Fetch | None = None
        self._scpi = Scpi(resource, visa_library, timeout_s, self.models)
        with ExitStack() as on_failure:
            on_failure.callback(self._scpi.close)
            self.limits = self._set_up(
                DetectorLimits((1, 1), self._amplifier.full_scale, "averages", gap_s=dead_time_s)
            )
            on_failure.pop_all()
        self.identity = f"{self._scpi.model} {self._scpi.serial}, {self._amplifier}"

    @abstractmethod
    def _set_up(self, limits: DetectorLimits) -> DetectorLimits:
        """Reset the meter for DC volts on a fixed range, and complete its limits."""

    @abstractmethod
    def _initiate(self, timing: Timing, count: int | None, external: bool) -> Fetch:
        """Start a run, on external triggers or at once."""

    @abstractmethod
    def _is_waiting(self) -> bool:
        """Whether a trigger would now be taken."""

    def arm(self, timing: Timing, count: int | None) -> None:
        fetch = self._begin(timing, count, external=True)
        if not poll(self._is_waiting, self._timeout_s, _POLL_S):
            raise DeviceTimeoutError(f"The {self._scpi.model} does not arm. Switch it off and on again.")
        self._fetch = fetch

    def read(self, timeout_s: float) -> Readings:
        # Readings may be lost with a reply, so a failure ends the run rather than shift the rest.
        fetch, self._fetch = armed(self._fetch), None
        batch = poll(fetch, timeout_s, _POLL_S)
        self._fetch = fetch
        return batch

    def snap(self, exposure_s: float) -> Pixels:
        fetch = self._begin(Timing(exposure_s, exposure_s), 1, external=False)
        if not (batch := poll(fetch, exposure_s + self._timeout_s, _POLL_S)):
            raise DeviceTimeoutError(f"The {self._scpi.model} took no reading. Switch it off and on again.")
        return batch.values[0, :]

    def stop(self) -> None:
        self._fetch = None
        if self._scpi.is_open:
            self._scpi.write(":ABOR")

    def close(self) -> None:
        with closing(self._scpi), suppressed(DeviceError):
            self.stop()

    def _begin(self, timing: Timing, count: int | None, external: bool) -> Fetch:
        check_exposure(self.limits, timing.exposure_s)
        self._fetch = None
        self._scpi.queue(":ABOR", "*CLS")
        return self._initiate(timing, count, external)
