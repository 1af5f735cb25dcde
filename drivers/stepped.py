"""A lab's own two-method classes, behind the full interfaces."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from .arrays import ByteArray, Pixels, Shape
from .bands import checked_labels
from .errors import BenchError, DeviceError, SettingsError
from .interfaces import Depth, Detector, DetectorLimits, Modulator, ModulatorLimits
from .playlist import Playlist
from .receiving import as_frame
from .timing import check_exposure

_UNLIMITED = Depth(capacity=2**31, shortest_s=0.0)


class SteppedModulator(Modulator):
    """Wraps an object with `.shape` and `.show(mirrors)`."""

    def __init__(self, device: Any) -> None:
        _require(device, "shape", "show")
        self.device = device
        self._show_s = 0.0
        self.limits = ModulatorLimits(_shape(device), {1: _UNLIMITED, 8: _UNLIMITED}, triggered=False)

    def show(self, mirrors: ByteArray) -> None:
        started_s = time.perf_counter()
        mirrors = Playlist.of([mirrors]).render(0, self.limits.shape)
        with lab_code(f"{type(self.device).__name__}.show"):
            self.device.show(mirrors)
        self._show_s = time.perf_counter() - started_s

    def hold_s(self, playlist: Playlist) -> float:
        return self._show_s

    def close(self) -> None:
        _close(self.device)


class SteppedDetector(Detector):
    """Wraps an object with `.shape`, `.full_scale` and `.snap(exposure_s)`, and any `.bands` or `.wavelengths_nm`."""

    def __init__(self, device: Any) -> None:
        _require(device, "shape", "full_scale", "snap")
        self.device = device
        given = next((getattr(device, name) for name in ("wavelengths_nm", "bands") if hasattr(device, name)), None)
        bands, shape = () if given is None else checked_labels(given), _shape(device)
        if bands and shape not in ((1, 1), (1, len(bands))):
            raise SettingsError(f"{type(device).__name__} has bands, so its shape must be (1, 1), not {shape}.")
        shape = (1, len(bands)) if bands else shape
        self.limits = DetectorLimits(shape, float(device.full_scale), triggered=False, bands=bands)

    def snap(self, exposure_s: float) -> Pixels:
        check_exposure(self.limits, exposure_s)
        name, started_s = f"{type(self.device).__name__}.snap", time.perf_counter()
        with lab_code(name):
            frame = as_frame(self.device.snap(exposure_s), self.limits.shape, name)
        self.snap_overhead_s = max(0.0, time.perf_counter() - started_s - exposure_s)
        return frame

    def close(self) -> None:
        _close(self.device)


@contextmanager
def lab_code(name: str) -> Iterator[None]:
    """Reports whatever a lab's own code raises as a device error."""
    try:
        yield
    except BenchError:
        raise
    except Exception as error:
        raise DeviceError(f"{name} failed with {type(error).__name__}: {error}") from error


def _require(device: Any, *names: str) -> None:
    if missing := [name for name in names if not hasattr(device, name)]:
        raise SettingsError(f"{type(device).__name__} has no '{missing[0]}'. It needs {', '.join(names)}.")


def _shape(device: Any) -> Shape:
    sides = [int(side) for side in np.atleast_1d(device.shape)]
    if len(sides) > 2 or min(sides, default=1) < 1:
        raise SettingsError(f"{type(device).__name__}.shape must be (rows, columns), not {device.shape}.")
    height, width = [1, 1, *sides][-2:]
    return height, width


def _close(device: Any) -> None:
    if hasattr(device, "close"):
        with lab_code(f"{type(device).__name__}.close"):
            device.close()
