"""Basler cameras, through pypylon."""

import os
import warnings
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from .arrays import Pixels
from .errors import (
    DeviceBusyError,
    DeviceDisconnectedError,
    DeviceError,
    DeviceNotFoundError,
    DeviceTimeoutError,
    SettingsError,
)
from .events import suppressed, trace
from .interfaces import Detector, DetectorLimits, Readings, Timing
from .polling import armed
from .timing import check_exposure, with_rolling_shutter

try:
    # Its bindings warn as they load, and crash Python where warnings are errors.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        from pypylon import genicam, pylon
except ImportError:
    raise DeviceNotFoundError('pypylon is missing. Install it with: pip install "muxcam[basler]"') from None

__all__ = ["Basler", "genicam", "pylon"]

Region = tuple[NonNegativeInt, NonNegativeInt, PositiveInt, PositiveInt]
"""Top, left, height and width, in binned pixels."""

_TRANSPORT_LAYERS = {"usb": "BaslerUsb", "gige": "BaslerGigE", "emulator": "BaslerCamEmu"}
# Each is set where the camera has it.
_LINEAR_AND_STEADY = {
    "ExposureAuto": "Off",
    "GainAuto": "Off",
    "ExposureMode": "Timed",
    "Gamma": 1.0,
    "GammaEnable": False,
    "LUTEnable": False,
    "DigitalShift": 0,
    "ReverseX": False,
    "ReverseY": False,
    "BinningHorizontalMode": "Sum",
    "BinningVerticalMode": "Sum",
    "AcquisitionFrameRateEnable": False,
    "AcquisitionMode": "Continuous",
}
# Colour models, by their several names. A light-source preset brings sRGB's gamma with it, even to Mono formats.
_NO_COLOUR_CORRECTION = {
    "BalanceWhiteAuto": "Off",
    "LightSourcePreset": "Off",
    "BslLightSourcePreset": "Off",
    "LightSourceSelector": "Off",
    "BslColorSpace": "Off",
    "BslColorSpaceMode": "RGB",
    "GammaSelector": "User",
}
_BUFFER_BYTES = 2**28
_MOST_BUFFERS = 1024
_MOST_IN_A_BATCH = 8
_SHORTEST_GAP_S = 100e-6
_PATIENCE_MS = 5000
_GIGE_LAST_ID, _INVALID_ID = 2**16 - 1, 2**64 - 1


@dataclass
class _Run:
    left: float
    last_id: int | None = None


class Basler(Detector):
    """Only a USB camera is searched for. For one on GigE, pylon asks the local networks who has its address."""

    def __init__(
        self,
        transport: Literal["usb", "gige", "emulator"] = "usb",
        serial: str | None = None,
        address: str | None = None,
        trigger_line: PositiveInt = 1,
        bits: Literal[8, 10, 12] = 12,
        binning: PositiveInt = 1,
        region: Region | None = None,
        black_level: NonNegativeFloat | None = None,
        fastest_hz: PositiveFloat | None = None,
        readout_s: NonNegativeFloat | None = None,
    ) -> None:
        self._line = f"Line{trigger_line}"
        self._run: _Run | None = None
        self._camera = _open(transport, serial, address)
        with ExitStack() as on_failure, self._explained():
            on_failure.callback(self.close)
            self._make_linear(bits, black_level)
            top, left, height, width = self._frame(binning, region)
            rolls = self._shutter_rolls()
            limits = self._measure_limits((height, width), bits, fastest_hz)
            if readout_s is None:
                told_us = self._feature("SensorReadoutTime", "ReadoutTime")
                readout_s = rolls * (told_us.Value / 1e6 if told_us.IsReadable() else limits.shortest_period_s)
            self.limits = with_rolling_shutter(limits, readout_s)
            self.snap_overhead_s = limits.shortest_period_s
            self._await_triggers()
            self._tick_s = 1 / float(self._camera.GevTimestampTickFrequency.GetValueOrDefault(10**9))
            about = self._camera.GetDeviceInfo()
            on_failure.pop_all()
        self.identity = f"Basler {about.GetModelName()} {about.GetSerialNumber()}, from {top},{left}, binning {binning}"

    def arm(self, timing: Timing, count: int | None) -> None:
        with self._explained():
            self._start(timing, count, self._line)
        self._run = _Run(count or np.inf)

    def read(self, timeout_s: float) -> Readings:
        run = armed(self._run)
        taken: list[tuple[Pixels | None, float]] = []
        with self._explained():
            while len(taken) < min(run.left, _MOST_IN_A_BATCH):
                if not (frames := self._retrieve(run, 0 if taken else round(1e3 * timeout_s))):
                    break
                taken += frames
        taken = taken[: int(min(len(taken), run.left))]
        if not taken:
            return Readings.none(self.limits.shape)
        run.left -= len(taken)
        values = np.zeros((len(taken), *self.limits.shape), np.uint16)
        for place, (pixels, _) in enumerate(taken):
            values[place] = 0 if pixels is None else pixels
        times_s, failed = np.array([(time_s, pixels is None) for pixels, time_s in taken]).T
        return Readings(values, times_s if np.isfinite(times_s).any() else None, failed > 0)

    def snap(self, exposure_s: float) -> Pixels:
        with self._explained():
            self._start(Timing(exposure_s, exposure_s), 1, "Software")
            self._camera.ExecuteSoftwareTrigger()
            frames = self._retrieve(_Run(1), round(1e3 * exposure_s) + _PATIENCE_MS)
            self.stop()
        if not frames:
            raise DeviceTimeoutError("The Basler camera sent no frame. Check its cable.")
        if (pixels := frames[-1][0]) is None:
            raise DeviceError("A frame from the Basler camera was damaged on the way. Check its cable and port.")
        return pixels.astype(np.uint16)

    def stop(self) -> None:
        self._run = None
        with suppressed(genicam.GenericException):
            self._camera.StopGrabbing()

    def close(self) -> None:
        self.stop()
        self._camera.DestroyDevice()

    def _make_linear(self, bits: int, black_level: float | None) -> None:
        # Settings from earlier programs stay in force until the camera loses power.
        if self._camera.UserSetSelector.TrySetValue("Default"):
            self._camera.UserSetLoad.Execute()
        self._trigger_off()
        # Before the format, which can hide them.
        self._set_those_present(_NO_COLOUR_CORRECTION)
        self._set("PixelFormat", f"Mono{bits}", "bits")
        self._set_those_present(_LINEAR_AND_STEADY)
        self._feature("Gain").TrySetToMinimum()
        if black_level is not None:
            whole = not self._camera.BlackLevel.IsValid()
            self._set("BlackLevel", round(black_level) if whole else black_level, "black_level", 0.1)

    def _set_those_present(self, features: Mapping[str, Any]) -> None:
        for name, value in features.items():
            if self._feature(name).IsWritable():
                self._set(name, value)

    def _shutter_rolls(self) -> bool:
        """It is made global if it can be. Global reset release is not used: it gives each row another exposure."""
        mode = self._feature("ShutterMode", "SensorShutterMode")
        if not mode.IsReadable():
            return False
        any(mode.TrySetValue(choice) for choice in ("Global", "Rolling") if choice in mode.Symbolics)
        return bool(mode.Value != "Global")

    def _frame(self, binning: int, region: Region | None) -> Region:
        camera = self._camera
        for name in ("BinningHorizontal", "BinningVertical"):
            if binning > 1 or self._feature(name).IsWritable():
                self._set(name, binning, "binning")
        # The limits of the size depend on the offsets, and theirs on the size.
        camera.OffsetX.TrySetValue(0)
        camera.OffsetY.TrySetValue(0)
        top, left, height, width = region = region or (0, 0, camera.Height.Max, camera.Width.Max)
        for name, value in (("Width", width), ("Height", height), ("OffsetX", left), ("OffsetY", top)):
            if value:
                self._set(name, value, "region")
        return region

    def _measure_limits(self, shape: tuple[int, int], bits: int, fastest_hz: float | None) -> DetectorLimits:
        """The frame time at a long exposure shows whether the camera reads out while it takes the next."""
        exposure, rate = self._feature("ExposureTime"), self._feature("ResultingFrameRate")
        if not fastest_hz and not rate.IsReadable():
            raise SettingsError("This camera does not report its frame rate. Set `fastest_hz` in [detector].")

        def frame_s(exposure_us: float) -> float:
            exposure.SetValue(exposure_us)
            return 1 / float(rate.GetValueOrDefault(np.inf))

        shortest_s = max(frame_s(exposure.Min), 1 / (fastest_hz or np.inf))
        long_s = min(3 * shortest_s, exposure.Max / 1e6)
        gap_s = max(frame_s(1e6 * long_s) - exposure.Value / 1e6, _SHORTEST_GAP_S)
        return DetectorLimits(
            shape, 2**bits - 1, "integrates", exposure.Min / 1e6, exposure.Max / 1e6, shortest_s, gap_s
        )

    def _trigger_off(self) -> None:
        for kind in self._camera.TriggerSelector.Symbolics:
            self._set("TriggerSelector", kind)
            self._camera.TriggerMode.TrySetValue("Off")

    def _await_triggers(self) -> None:
        self._set("LineSelector", self._line, "trigger_line")
        self._camera.LineMode.TrySetValue("Input")
        self._camera.LineInverter.TrySetValue(False)
        self._set("TriggerSelector", "FrameStart")
        self._set("TriggerMode", "On")
        self._set("TriggerSource", self._line, "trigger_line")
        self._set("TriggerActivation", "RisingEdge")

    def _start(self, timing: Timing, count: int | None, source: str) -> None:
        check_exposure(self.limits, timing.exposure_s)
        self.stop()
        camera, (height, width) = self._camera, self.limits.shape
        self._set("TriggerSource", source)
        self._set("ExposureTime", 1e6 * float(timing.exposure_s), "the exposure", 0.02)
        if timing.delay_s or self._feature("TriggerDelay").IsWritable():
            self._set("TriggerDelay", 1e6 * float(timing.delay_s), "delay_s", 0.02)
        # Frames that find no free buffer are lost without a sign.
        camera.MaxNumBuffer.SetValue(
            min(count or _MOST_BUFFERS, _MOST_BUFFERS, _BUFFER_BYTES // (2 * height * width)) + 2
        )
        camera.StartGrabbing(pylon.GrabStrategy_OneByOne)
        # So is a trigger that comes before the camera is ready.
        if camera.CanWaitForFrameTriggerReady():
            camera.WaitForFrameTriggerReady(_PATIENCE_MS, pylon.TimeoutHandling_ThrowException)

    def _retrieve(self, run: _Run, timeout_ms: int) -> list[tuple[Pixels | None, float]]:
        """The next frame and its time, after a None for each that was lost on the way. A damaged frame is None too."""
        result = self._camera.RetrieveResult(timeout_ms, pylon.TimeoutHandling_Return)
        try:
            if not result.IsValid():
                if self._camera.IsCameraDeviceRemoved():
                    raise _removed()
                return []
            trace("frame %d at tick %d, error %#x", result.BlockID, result.TimeStamp, result.ErrorCode)
            skipped, run.last_id = frames_skipped(run.last_id, result.BlockID)
            if skipped > _MOST_BUFFERS:
                raise DeviceError("The Basler camera's frames are not arriving in order. Check its cable and port.")
            pixels = result.GetArray() if result.GrabSucceeded() else None
            if pixels is not None and pixels.shape != self.limits.shape:
                raise DeviceError(f"The Basler camera sent a frame of {pixels.shape}, not of {self.limits.shape}.")
            return [*[(None, np.nan)] * skipped, (pixels, result.TimeStamp * self._tick_s or np.nan)]
        finally:
            result.Release()

    def _feature(self, *names: str) -> Any:
        """By the first of its names that this model knows. Older GigE models add Abs or Raw to a name."""
        features = [getattr(self._camera, name + ending) for name in names for ending in ("", "Abs", "Raw")]
        return next((feature for feature in features if feature.IsValid()), features[0])

    def _set(self, name: str, value: Any, setting: str = "the camera's model", tolerance: float = 0.0) -> None:
        """Sets a feature and reads it back. `setting` is what the user should look at if the camera refuses."""
        feature, offers = self._feature(name), ""
        if feature.IsReadable():
            with suppressed(genicam.OutOfRangeException, genicam.InvalidArgumentException, genicam.AccessException):
                feature.SetValue(value)
            taken = feature.Value
            trace("set %s to %s: %s", name, value, taken)
            if taken == value or (isinstance(value, float) and abs(taken - value) <= tolerance * (value + 1000) + 1e-3):
                return
            if isinstance(value, str):
                offers = f" It offers {', '.join(feature.Symbolics)}."
            elif not isinstance(value, bool):
                steps = f" in steps of {feature.Inc}" if isinstance(taken, int) else ""
                offers = f" It takes {feature.Min:g} to {feature.Max:g}{steps}."
        if self._camera.IsCameraDeviceRemoved():
            raise _removed()
        raise SettingsError(f"The Basler camera cannot set {name} to {value}.{offers} Check {setting}.")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        if not self._camera.IsPylonDeviceAttached():
            raise DeviceDisconnectedError("The Basler camera is closed. Open the bench again.")
        try:
            yield
        except genicam.GenericException as error:
            if self._camera.IsCameraDeviceRemoved():
                raise _removed() from None
            kind = DeviceTimeoutError if isinstance(error, genicam.TimeoutException) else DeviceError
            raise kind(f"The Basler camera failed: {_reason(error)} Unplug it and plug it in again.") from None


def frames_skipped(last_id: int | None, block_id: int) -> tuple[int, int | None]:
    """How many frames are missing between two block IDs, and the ID to go on from."""
    if last_id is None:
        return 0, None if block_id == _INVALID_ID else block_id
    if block_id == _INVALID_ID:
        return 0, last_id + 1
    if block_id > last_id:
        return block_id - last_id - 1, block_id
    # GigE counts from 1 to 65535 and round again, and gives 0 if it does not count at all.
    return ((block_id - last_id - 1) % _GIGE_LAST_ID if block_id else 0), block_id


def _open(transport: str, serial: str | None, address: str | None) -> Any:
    if (transport == "gige") != (address is not None):
        raise SettingsError('A GigE camera needs both transport = "gige" and its IP `address`, and no other takes one.')
    if transport == "emulator":
        os.environ.setdefault("PYLON_CAMEMU", "1")
    # The factory's own search would broadcast on every network, so only the transport layer that was named is asked.
    layer = pylon.TlFactory.GetInstance().CreateTl(_TRANSPORT_LAYERS[transport])
    if layer is None:
        raise DeviceNotFoundError(
            f"pylon cannot start its {transport} transport. A container or a virtual machine may have no such port. "
            "Otherwise, install pypylon again."
        )
    if address is None:
        found = layer.EnumerateDevices()
        chosen = [about for about in found if serial in (None, about.GetSerialNumber())]
        if not found:
            raise DeviceNotFoundError(
                "No Basler camera is on USB. Check its cable, and that Basler's USB driver (on Windows) or udev rule "
                '(on Linux) is installed. For a GigE camera, set transport = "gige" and its address.'
            )
        if len(chosen) != 1:
            serials = ", ".join(repr(about.GetSerialNumber()) for about in found)
            raise DeviceNotFoundError(f"Set `serial` in [detector] to one of the Basler cameras found: {serials}.")
        about = chosen[0]
    else:
        about = layer.CreateDeviceInfo()
        about.SetIpAddress(address)
    try:
        camera = pylon.InstantCamera(layer.CreateDevice(about))
    except genicam.GenericException as error:
        raise DeviceNotFoundError(f"The Basler camera does not answer: {_reason(error)} Check its cable.") from None
    try:
        camera.Open()
    except genicam.GenericException as error:
        camera.DestroyDevice()
        raise DeviceBusyError(
            f"The Basler camera cannot be opened: {_reason(error)} Close pylon Viewer and any other program that uses "
            "it. On Linux, check that Basler's udev rule is installed."
        ) from None
    return camera


def _removed() -> DeviceDisconnectedError:
    return DeviceDisconnectedError(
        "The Basler camera is no longer connected. Check its cable, and open the bench again."
    )


def _reason(error: Exception) -> str:
    """pylon's message, less its source file and line."""
    return str(error).partition(" : ")[0].rstrip(". ") + "."
