"""Micro-Manager's real core and its demo camera, with the simulator's frames in place of the demo's own.

The core keeps the properties, the region and the exposure. The demo camera has no trigger input, so that is added here.
"""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

import mm_test_adapters
import pymmcore

from ...drivers.arrays import Pixels
from .base import Emulator, require
from .shutter import rolling_shutter

_TRIGGER, _MODES = "TriggerMode", ("Internal", "External")


class MicroManagerEmulator(Emulator):
    def __init__(self, readout_s: float = 0.0, whole_ms: bool = False) -> None:
        """With `readout_s` the shutter rolls. With `whole_ms` the adapter rounds exposures, as some do."""
        self.table = {
            "driver": "micromanager",
            "folder": str(mm_test_adapters.device_adapter_path()),
            "adapter": "DemoCamera",
            "device": "DCam",
            "triggered": {_TRIGGER: "External"},
            "arming_s": 0,
        }
        self.physics = {"camera": {}}
        self.mode = _MODES[0]
        self._readout_s, self._whole_ms = readout_s, whole_ms

    @contextmanager
    def connected(self, folder: Path) -> Iterator[None]:
        height, width = self.rig.detector.limits.shape
        sensor = {"OnCameraCCDXSize": width, "OnCameraCCDYSize": height, "PixelType": "16bit", "BitDepth": 12}
        with patch("pymmcore.CMMCore", _core(self, sensor)), rolling_shutter(self.rig, self._readout_s):
            yield


def _core(emulator: MicroManagerEmulator, sensor: dict[str, object]) -> type:
    camera = emulator.rig.detector
    real: Any = pymmcore.CMMCore

    class Core(real):  # type: ignore[misc]
        frames: deque[Pixels]

        def initializeDevice(self, label: str) -> None:
            super().initializeDevice(label)
            for key, value in sensor.items():
                super().setProperty(label, key, value)

        def hasProperty(self, label: str, key: str) -> bool:
            return key == _TRIGGER or bool(super().hasProperty(label, key))

        def getProperty(self, label: str, key: str) -> str:
            return emulator.mode if key == _TRIGGER else str(super().getProperty(label, key))

        def getAllowedPropertyValues(self, label: str, key: str) -> Any:
            return _MODES if key == _TRIGGER else super().getAllowedPropertyValues(label, key)

        def setProperty(self, label: str, key: str, value: str) -> None:
            if key != _TRIGGER:
                super().setProperty(label, key, value)
            elif value not in _MODES or camera.armed:
                raise RuntimeError(f'Cannot set property "{key}" to "{value}"')
            else:
                emulator.mode = value

        def setExposure(self, exposure_ms: float) -> None:
            super().setExposure(max(1, round(exposure_ms)) if emulator._whole_ms else exposure_ms)

        def snapImage(self) -> None:
            self._check_present()
            require(emulator.mode == "Internal" and not camera.armed, "a snap would wait for a trigger")
            self.snapped = self._cropped(camera.snap(self.getExposure() / 1e3))

        def getImage(self) -> Pixels:
            return self.snapped

        def startSequenceAcquisition(self, count: int, interval_ms: float, stop_on_overflow: bool) -> None:
            self._check_present()
            require(emulator.mode == "External", "it would run free")
            require(stop_on_overflow, "a full buffer would be emptied, with no sign")
            self.frames = deque()
            emulator._arm(0.0, self.getExposure() / 1e3, count)

        def isSequenceRunning(self) -> bool:
            return camera.armed

        def stopSequenceAcquisition(self) -> None:
            camera.stop()

        def getRemainingImageCount(self) -> int:
            self._check_present()
            if camera.armed and not self.frames and (batch := emulator._arrived()):
                assert batch.failed is not None
                # A frame that was damaged on the way never reaches the core.
                self.frames += map(self._cropped, batch.values[~batch.failed])
            return len(self.frames)

        def popNextImage(self) -> Pixels:
            return self.frames.popleft()

        def _cropped(self, frame: Pixels) -> Pixels:
            left, top, width, height = self.getROI()
            return frame[top : top + height, left : left + width]

        def _check_present(self) -> None:
            if not emulator.plugged_in:
                raise RuntimeError("Camera not connected")

    return Core
