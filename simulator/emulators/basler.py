"""Basler's own camera emulator, fed with the simulator's frames and fired by its triggers.

That emulator plays files, and ignores most settings. This adds their effect on the frames.
"""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

import cv2
import numpy as np

from ...drivers.arrays import Pixels
from ...drivers.basler import genicam, pylon
from .base import Emulator, require
from .shutter import rolling_shutter

# It reads a folder of one file only once, and a longer one round and round.
_FILES = 4
_PATIENCE_MS = 20_000
_UNCOMPRESSED = (cv2.IMWRITE_TIFF_COMPRESSION, 1)


class _Feature:
    """One that some models have and Basler's emulator lacks. It starts at the first of its values."""

    def __init__(self, *values: Any) -> None:
        self.Symbolics, self.Value = values, values[0]

    def IsValid(self) -> bool:
        return True

    IsReadable = IsWritable = IsValid

    def TrySetValue(self, value: Any) -> bool:
        self.Value = value if value in self.Symbolics else self.Value
        return value in self.Symbolics

    SetValue = TrySetValue


class BaslerEmulator(Emulator):
    def __init__(
        self,
        left_behind: dict[str, Any] | None = None,
        colour: bool = False,
        readout_s: float = 0.0,
        tells_shutter: bool = True,
    ) -> None:
        """`left_behind` holds features as another program left them, in the order that it set them.

        A `colour` model starts with a light-source preset, which applies sRGB's gamma. With `readout_s` the shutter
        rolls. Models that have no choice of shutter may not tell which they have.
        """
        self._readout_s = readout_s
        self._features = {"LightSourcePreset": _Feature("Daylight5000K", "Off")} if colour else {}
        if readout_s and tells_shutter:
            self._features["ShutterMode"] = _Feature("Rolling", "GlobalResetRelease")
            self._features["SensorReadoutTime"] = _Feature(1e6 * readout_s)
        self.table = {"driver": "basler", "transport": "emulator"}
        self.physics = {"camera": {}}
        self.is_open = False
        self.recorded: Pixels | None = None
        """Frames to play round and round, one for each trigger. A slow computer cannot simulate them in real time."""
        self._left_behind = left_behind or {}
        self._due: deque[Pixels | None] = deque()

    @contextmanager
    def connected(self, folder: Path) -> Iterator[None]:
        emulator = self
        self._folder = folder / "frames"
        self._folder.mkdir()
        self._settings = self.rig.settings.camera
        assert self._settings is not None
        self.table["fastest_hz"] = self._settings.fastest_hz

        class Camera(pylon.InstantCamera):  # type: ignore[misc]
            def __getattr__(self, name: str) -> Any:
                return emulator._features.get(name) or super().__getattr__(name)

            def Open(self) -> None:
                if emulator.is_open:
                    raise genicam.RuntimeException("The device is controlled by another application.")
                super().Open()
                emulator._opened(self)

            def DestroyDevice(self) -> None:
                emulator.is_open &= not self.IsOpen()
                super().DestroyDevice()

            def IsCameraDeviceRemoved(self) -> bool:
                return not emulator.plugged_in

            def StartGrabbing(self, strategy: int) -> None:
                require(strategy == pylon.GrabStrategy_OneByOne, "any other strategy drops frames")
                emulator._starting(self)
                super().StartGrabbing(strategy)

            def StopGrabbing(self) -> None:
                emulator.rig.detector.stop()
                super().StopGrabbing()

            def ExecuteSoftwareTrigger(self) -> None:
                if self.TriggerSource.Value == "Software":
                    emulator._due.append(emulator.rig.detector.snap(self.ExposureTime.Value / 1e6))

            def RetrieveResult(self, timeout_ms: int, handling: int) -> Any:
                return super().RetrieveResult(_PATIENCE_MS if emulator._fire(self, timeout_ms) else 0, handling)

        with patch.object(pylon, "InstantCamera", Camera), rolling_shutter(self.rig, self._readout_s):
            yield

    def _opened(self, camera: Any) -> None:
        self.is_open = True
        height, width = self.rig.detector.limits.shape
        for feature, most in ((camera.Width, width), (camera.Height, height)):
            feature.SetValue(most)
            feature.ImposeMax(most)
        # These two pace Basler's emulator, and the rig is to do that.
        camera.ExposureTimeAbs.SetToMinimum()
        camera.AcquisitionFrameRate.SetToMaximum()
        camera.TestImageSelector.SetValue("Off")
        camera.ImageFileMode.SetValue("On")
        for name, value in self._left_behind.items():
            getattr(camera, name).SetValue(value)

    def _starting(self, camera: Any) -> None:
        if not self.plugged_in:
            raise genicam.RuntimeException("The device has been removed from the PC.")
        require(camera.TriggerSelector.Value == "FrameStart" and camera.TriggerMode.Value == "On", "it would run free")
        require(camera.ExposureAuto.Value == camera.GainAuto.Value == "Off", "automatic control cancels the signal")
        require(camera.ExposureMode.Value == "Timed", "the exposure would be the trigger's width")
        require(camera.TriggerActivation.Value == "RisingEdge", "the falling edge comes at the end of a pattern")
        require(not camera.AcquisitionFrameRateEnable.Value, "the frame rate is a ceiling on triggers too")
        self._due.clear()
        self._fired = 0
        blank = np.zeros((_FILES, camera.Height.Value, camera.Width.Value), np.uint16)
        for number, frame in enumerate(blank if self.recorded is None else self.recorded):
            self._write(number, frame)
        camera.ImageFilename.SetValue(str(self._folder))
        if camera.TriggerSource.Value == "Line1":
            self._arm(camera.TriggerDelay.Value / 1e6, camera.ExposureTime.Value / 1e6)

    def _fire(self, camera: Any, timeout_ms: int) -> bool:
        """Triggers the next frame, if the rig has one by then."""
        await_frame = self._simulate_next if self.recorded is None else self._await_trigger
        if not self.plugged_in or not await_frame(camera, timeout_ms / 1e3):
            return False
        self._check_buffers(camera)
        self._fired += 1
        camera.WaitForFrameTriggerReady(_PATIENCE_MS, pylon.TimeoutHandling_ThrowException)
        # This fires a frame even while the source is a line.
        camera.TriggerSoftware.Execute()
        return True

    def _simulate_next(self, camera: Any, timeout_s: float) -> bool:
        if not self._due and self.rig.detector.armed and (batch := self.rig.detector.read(timeout_s)):
            assert batch.failed is not None
            self._due += [None if bad else frame for frame, bad in zip(batch.values, batch.failed, strict=True)]
        if not self._due:
            return False
        if (frame := self._due.popleft()) is None:
            camera.ForceFailedBufferCount.SetValue(1)
            camera.ForceFailedBuffer.Execute()
        else:
            self._write(self._fired % _FILES, _as_set(camera, frame))
        return True

    def _await_trigger(self, camera: Any, timeout_s: float) -> bool:
        run, deadline_s = self.rig.modulator.run, self.rig.clock.now_s() + timeout_s
        due_s = run.start_s + self._fired * run.timing.period_s + run.timing.show_s if run else np.inf
        self.rig.clock.wait_until(min(due_s, deadline_s))
        return due_s <= deadline_s

    def _check_buffers(self, camera: Any) -> None:
        """Frames are made on demand here, but a real camera would have had to keep those that are overdue."""
        if run := self.rig.modulator.run:
            sent = (self.rig.clock.now_s() - run.start_s) / run.timing.period_s
            waiting = (sent if run.loop else min(sent, len(run.playlist))) - self._fired
            require(not self.rig.clock.realtime or waiting <= camera.MaxNumBuffer.Value, "frames found no free buffer")

    def _write(self, number: int, frame: Pixels) -> None:
        # Mono12 takes the top twelve bits of a 16-bit file.
        cv2.imwrite(str(self._folder / f"{number:06}.tif"), frame << 4, _UNCOMPRESSED)


def _as_set(camera: Any, frame: Pixels) -> Pixels:
    down, across = camera.BinningVertical.Value, camera.BinningHorizontal.Value
    gain, gamma = 10 ** (camera.Gain.Value / 20) * 2**camera.DigitalShift.Value, camera.Gamma.Value
    if camera.LightSourcePreset.IsValid() and camera.LightSourcePreset.Value != "Off":
        gamma *= 0.45
    frame = frame[:: -1 if camera.ReverseY.Value else 1, :: -1 if camera.ReverseX.Value else 1]
    if (down, across, gain, gamma) != (1, 1, 1, 1):
        rows, columns = frame.shape[0] // down, frame.shape[1] // across
        binned = frame[: rows * down, : columns * across].reshape(rows, down, columns, across).sum((1, 3))
        frame = np.rint(4095 * (binned * gain / 4095).clip(0, 1) ** gamma).astype(np.uint16)
    return frame[camera.OffsetY.Value :, camera.OffsetX.Value :][: camera.Height.Value, : camera.Width.Value]
