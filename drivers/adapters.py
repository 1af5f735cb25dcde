"""Detectors that pass on another's readings in another form."""

from abc import abstractmethod
from dataclasses import replace

import numpy as np

from .arrays import Pixels
from .errors import SettingsError
from .interfaces import Detector, Readings, Timing
from .receiving import checked_read, checked_snap


class Adapter(Detector):
    def __init__(self, detector: Detector, change: str) -> None:
        self.device, self._detector = getattr(detector, "device", detector), detector
        self.limits, self.can_wait = detector.limits, detector.can_wait
        self.identity = f"{detector.identity}, {change}".removeprefix(", ")

    @abstractmethod
    def convert(self, values: Pixels) -> Pixels:
        """(k, height, width)"""

    def arm(self, timing: Timing, count: int | None) -> None:
        self._detector.arm(timing, count)

    def read(self, timeout_s: float) -> Readings:
        readings = checked_read(self._detector, timeout_s)
        return replace(readings, values=self.convert(readings.values)) if readings else Readings.none(self.limits.shape)

    def snap(self, exposure_s: float) -> Pixels:
        reading = checked_snap(self._detector, exposure_s)
        self.snap_overhead_s = self._detector.snap_overhead_s
        return np.asarray(self.convert(reading[None])[0])

    def stop(self) -> None:
        self._detector.stop()

    def close(self) -> None:
        self._detector.close()


class Inverted(Adapter):
    """A lab's own detector whose reading falls as the light rises."""

    def __init__(self, detector: Detector) -> None:
        super().__init__(detector, "inverted")

    def convert(self, values: Pixels) -> Pixels:
        return np.asarray(np.negative(values, dtype=float))


class OneBand(Adapter):
    """One channel of several, as a plain photodiode."""

    def __init__(self, detector: Detector, place: int) -> None:
        super().__init__(detector, f"band {detector.limits.bands[place]}")
        self.place, self.limits = place, replace(detector.limits, shape=(1, 1), bands=())

    def convert(self, values: Pixels) -> Pixels:
        return values[..., self.place, None]


class Binned(Adapter):
    """A spectrometer's wavelengths within a range, as means of `size` neighbours."""

    def __init__(self, detector: Detector, range_nm: tuple[float, float] | None, size: int) -> None:
        labels = detector.limits.bands
        if not labels or any(isinstance(each, str) for each in labels):
            raise SettingsError(
                "`range_nm` and `binning` are for a spectrometer, and this detector has no wavelengths."
            )
        wavelengths, (low, high) = np.array(labels), sorted(range_nm or (0, np.inf))
        inside = np.flatnonzero((low <= wavelengths) & (wavelengths <= high))
        if len(inside) < size:
            raise SettingsError(
                f"The spectrometer has {len(inside)} wavelengths in that range, too few to bin by {size}. It covers "
                f"{wavelengths.min():g} to {wavelengths.max():g} nm."
            )
        self._places = inside[: len(inside) // size * size].reshape(-1, size)
        bands = tuple(wavelengths[self._places].mean(1).tolist())
        super().__init__(detector, f"{bands[0]:.1f} to {bands[-1]:.1f} nm in bins of {size}")
        self.limits = replace(detector.limits, shape=(1, len(bands)), bands=bands)

    def convert(self, values: Pixels) -> Pixels:
        groups, full_scale = values[..., self._places], self.limits.full_scale
        # One clipped wavelength spoils its bin, though the mean may be well within range.
        return np.where(groups.max(-1) >= full_scale, full_scale, groups.mean(-1, dtype=np.float32))
