"""An AvaSpec behind the stand-in library in avaspec.c, which is compiled on the spot."""

import ctypes
import time
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import c_bool, c_double, c_int32, c_uint32
from pathlib import Path
from threading import Lock

import numpy as np

from ....drivers.arrays import Pixels
from ..base import Emulator, StandInLibrary, require, serving

_Listener = ctypes.CFUNCTYPE(None, c_int32, c_double, c_uint32, c_int32, c_bool)
_SOFTWARE, _SINGLE_SCAN = 0, 2
_NOT_FOUND = -3


class AvantesEmulator(Emulator):
    clock_offset_ticks = 0
    """Added to the device's clock, to bring it near its wrap."""

    def __init__(self, pixels: int = 64) -> None:
        self.table = {"driver": "avantes", "dead_time_s": 0.0005}
        self.physics = {"spectrometer": {"pixels": pixels, "fastest_hz": 2500}}
        self._measuring, self._snap_s, self._allowed = Lock(), 0.0, True

    @contextmanager
    def connected(self, folder: Path) -> Iterator[None]:
        self.library = StandInLibrary(Path(__file__).with_name("avaspec.c"), folder / "libavs.so")
        self.table["library"] = self.library.path
        wavelengths = [float(each) for each in self.rig.detector.limits.bands]
        self.library.state("Pixels").value = len(wavelengths)
        (c_double * len(wavelengths)).in_dll(self.library, "StandInLambda")[:] = [*wavelengths]
        self._listener = _Listener(self._on_measure)
        self.library.StandInListen(self._listener)
        with serving(self._serve):
            yield

    def unplug(self) -> None:
        self.library.state("PluggedIn").value = 0
        self.library.StandInDeliver(_NOT_FOUND, 0, None)

    def _on_measure(self, mode: int, exposure_ms: float, delay_cycles: int, count: int, plain: bool) -> None:
        with self._measuring:
            self.rig.detector.stop()
            self._allowed &= plain and (mode == _SINGLE_SCAN or (mode == _SOFTWARE and count in (0, 1)))
            self._snap_s = exposure_ms / 1e3 if mode == _SOFTWARE else 0.0
            if mode == _SINGLE_SCAN:
                self._arm(delay_cycles / 48e6, exposure_ms / 1e3, count if count > 0 else None)

    def _serve(self) -> None:
        require(self._allowed, "the counts would be averaged, smoothed or held back, or not one for each trigger")
        detector, count = self.rig.detector, 1
        with self._measuring:
            if self._snap_s:
                self._deliver(self.rig.clock.now_s(), detector.snap(self._snap_s))
                self._snap_s = 0.0
            elif detector.armed and (batch := self._arrived()):
                assert batch.times_s is not None
                assert batch.failed is not None
                # A spectrum that is damaged on USB never arrives.
                for time_s, spectrum in zip(batch.times_s[~batch.failed], batch.values[~batch.failed], strict=True):
                    self._deliver(time_s, spectrum)
                count = len(batch)
        time.sleep(count / 5000)

    def _deliver(self, time_s: float, spectrum: Pixels) -> None:
        tick = c_uint32(round(time_s * 1e5) + self.clock_offset_ticks)
        self.library.StandInDeliver(0, tick, np.ascontiguousarray(spectrum, float).ctypes)
