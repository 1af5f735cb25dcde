"""An Avantes AvaSpec, which takes one spectrum for each trigger and stamps it with its own clock."""

import math
from collections import deque
from contextlib import ExitStack
from ctypes import byref, c_uint8, c_uint16, c_uint32, sizeof
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import NonNegativeFloat

from ..arrays import Pixels
from ..bands import checked_labels
from ..errors import BenchError, DeviceBusyError, DeviceError, DeviceTimeoutError
from ..interfaces import Detector, DetectorLimits, Readings, Timing
from ..polling import armed, poll
from ..timing import check_exposure, unwrapped
from .avaspec import BAD_EXPOSURE, MOST_PIXELS, Callback, Identity, Library, Measurement, Spectrum, checked
from .choosing import chosen

_USB_ONLY, _NO_HANDLE = 0, 1000
# Trigger mode 1 would take a whole run on one trigger.
_AT_ONCE, _ONE_FOR_EACH_TRIGGER = 0, 2
_LONGEST_COUNT, _ENDLESS = 32767, -1
_TICK_S, _CLOCK_HZ = 1e-5, 48e6
# A driver that is known to work keeps each pattern this long after its exposure should have ended.
_LINGER_S = 356e-6
_EXPOSURES_S = 1e-5 * 1.2 ** np.arange(45)
_BUFFER_BYTES = 2**29


@dataclass
class _Run:
    left: float
    spectra: deque[tuple[int, Pixels]] = field(default_factory=deque)
    last_tick: int = 0
    failure: BenchError | None = None


class Avantes(Detector):
    def __init__(
        self,
        library: Path | None = None,
        serial: str | None = None,
        triggered: bool = True,
        dead_time_s: NonNegativeFloat = 0.003,
    ) -> None:
        self._library = Library(library)
        self._run: _Run | None = None
        self._callback = Callback(self._on_spectrum)
        with ExitStack() as opened:
            opened.callback(self._library.attempt, "AVS_Done")
            serial, self._handle = self._activate(serial)
            opened.callback(self._library.attempt, "AVS_Deactivate", self._handle)
            # A program that crashed may have left it measuring.
            self._library.attempt("AVS_StopMeasure", self._handle)
            bits = 14 if self._library.attempt("AVS_UseHighResAdc", self._handle, True) < 0 else 16
            self._library.call("AVS_GetNumPixels", self._handle, byref(pixels := c_uint16()))
            self._library.call("AVS_GetLambda", self._handle, wavelengths := Spectrum())
            self._pixels = pixels.value
            shortest_s = self._shortest_exposure_s(_ONE_FOR_EACH_TRIGGER if triggered else _AT_ONCE)
            self.limits = DetectorLimits(
                (1, self._pixels),
                2.0**bits - 1,
                shortest_s=shortest_s,
                gap_s=dead_time_s,
                triggered=triggered,
                rolling_s=_LINGER_S,
                bands=checked_labels(wavelengths[: self._pixels]),
            )
            self._opened = opened.pop_all()
        self.identity, self.snap_overhead_s = f"Avantes {serial}, {bits} bits", dead_time_s

    def arm(self, timing: Timing, count: int | None) -> None:
        if not self.limits.triggered:
            super().arm(timing, count)
        self._start(_ONE_FOR_EACH_TRIGGER, timing.exposure_s, timing.delay_s, count)

    def read(self, timeout_s: float) -> Readings:
        run = armed(self._run)
        poll(lambda: run.spectra or run.failure, timeout_s)
        if not run.spectra:
            if run.failure:
                raise run.failure
            return Readings.none(self.limits.shape)
        stamps, spectra = zip(*(run.spectra.popleft() for _ in range(len(run.spectra))), strict=True)
        # The clock comes round every 12 hours.
        ticks = unwrapped(stamps, run.last_tick)
        run.last_tick = int(ticks[-1])
        return Readings(np.array(spectra)[:, None], ticks * _TICK_S)

    def snap(self, exposure_s: float) -> Pixels:
        self._start(_AT_ONCE, exposure_s, 0.0, 1)
        try:
            batch = self.read(exposure_s + 5)
        finally:
            self.stop()
        if not batch:
            raise DeviceTimeoutError("The spectrometer sends no spectrum. Unplug it and plug it in again.")
        return batch.values[0, :]

    def stop(self) -> None:
        run, self._run = self._run, None
        if run:
            self._library.attempt("AVS_StopMeasure", self._handle)

    def close(self) -> None:
        self.stop()
        self._opened.close()

    def _activate(self, serial: str | None) -> tuple[str, int]:
        found = (Identity * self._library.call("AVS_Init", _USB_ONLY))()
        count = len(found) and self._library.call("AVS_GetList", sizeof(found), byref(c_uint32()), found)
        serials = [each.serial.decode("ascii", "replace") for each in found[:count]]
        place = chosen("Avantes", serials, serial)
        if (handle := self._library.call("AVS_Activate", byref(found[place]))) == _NO_HANDLE:
            raise DeviceBusyError("The spectrometer cannot be opened. Close AvaSoft, and other programs that use it.")
        return serials[place], handle

    def _shortest_exposure_s(self, mode: int) -> float:
        """It differs from model to model, and only a refusal tells it."""
        codes = ((exposure_s, self._prepare(mode, exposure_s, 0.0)) for exposure_s in _EXPOSURES_S.tolist())
        exposure_s, code = next((each for each in codes if each[1] != BAD_EXPOSURE), (0.0, BAD_EXPOSURE))
        checked("AVS_PrepareMeasure", code)
        return float(exposure_s)

    def _prepare(self, mode: int, exposure_s: float, delay_s: float) -> int:
        settings = Measurement(0, self._pixels - 1, 1e3 * exposure_s, round(delay_s * _CLOCK_HZ), 1)
        settings.detects_saturation, settings.trigger_mode = 1, mode
        return self._library.attempt("AVS_PrepareMeasure", self._handle, byref(settings))

    def _start(self, mode: int, exposure_s: float, delay_s: float, count: int | None) -> None:
        check_exposure(self.limits, exposure_s)
        self.stop()
        checked("AVS_PrepareMeasure", self._prepare(mode, exposure_s, delay_s))
        self._run = _Run(count or math.inf)
        asked = count if count and count <= _LONGEST_COUNT else _ENDLESS
        self._library.call("AVS_MeasureCallback", self._handle, self._callback, asked)

    def _on_spectrum(self, handle: Any, status: Any) -> None:
        """In the library's thread. It keeps only the newest spectrum, so each is fetched at once."""
        if not (run := self._run) or not run.left or run.failure:
            return
        try:
            checked("A measurement", status[0])
            if 4 * self._pixels * len(run.spectra) > _BUFFER_BYTES:
                raise DeviceError("The computer fell so far behind the spectrometer that spectra were lost.")
            tick, counts, clipped = c_uint32(), Spectrum(), (c_uint8 * MOST_PIXELS)()
            self._library.call("AVS_GetScopeData", self._handle, byref(tick), counts)
            self._library.call("AVS_GetSaturatedPixels", self._handle, clipped)
        except BenchError as failure:
            run.failure = failure
            return
        spectrum = np.where(np.asarray(clipped), self.limits.full_scale, np.asarray(counts))[: self._pixels]
        run.spectra.append((tick.value, spectrum.astype(np.float32)))
        run.left -= 1
