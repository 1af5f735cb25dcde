"""Any camera that OpenCV can open. It has no trigger, so playback steps."""

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Literal

import cv2
import numpy as np
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from .arrays import Pixels
from .errors import DeviceDisconnectedError, DeviceError, DeviceNotFoundError, SettingsError
from .events import trace
from .interfaces import Detector, DetectorLimits
from .timing import check_exposure

Backend = Literal["v4l2", "dshow", "msmf", "avfoundation"]

_USUAL_BACKENDS: dict[str, Backend] = {"win32": "dshow", "darwin": "avfoundation"}
# What means manual exposure depends on the backend, and for V4L2 on OpenCV's version, so each is tried in turn.
_MANUAL = {"v4l2": (1, 0.25), "dshow": (0.25,), "msmf": (0,)}
_AUTOMATIC = {"v4l2": (3, 0.75)}


class OpenCvCamera(Detector):
    """Its exposure is fixed when it opens, because every backend has its own units for it."""

    def __init__(
        self,
        index: NonNegativeInt = 0,
        backend: Backend | None = None,
        shape: tuple[PositiveInt, PositiveInt] | None = None,
        exposure: float | None = None,
        gain: float | None = None,
        bits: Literal[8, 16] = 8,
        full_scale: PositiveFloat | None = None,
        stale_frames: NonNegativeInt = 6,
    ) -> None:
        backend = backend or _USUAL_BACKENDS.get(sys.platform, "v4l2")
        if backend == "avfoundation" and (exposure, gain) != (None, None):
            raise SettingsError(
                "On macOS, OpenCV cannot set a camera's exposure or gain. Fix them with the maker's own program, and "
                "leave them out of [detector]."
            )
        self._backend, self._stale_frames = backend, stale_frames
        self._capture = cv2.VideoCapture(index, getattr(cv2, f"CAP_{backend.upper()}"))
        with ExitStack() as on_failure:
            on_failure.callback(self.close)
            if not self._capture.isOpened():
                raise DeviceNotFoundError(
                    f"OpenCV cannot open camera {index} with {backend}. Check that it is plugged in, that no other "
                    "program is using it, and that you may use cameras (on Linux, join the group 'video')."
                )
            self._choose_format(shape, bits)
            exposure, gain = (0.0, 0.0) if backend == "avfoundation" else self._hold_still(exposure, gain)
            self._exposure = exposure
            self._full_scale = full_scale or 2**bits - 1
            frame = self._fresh_frame()
            if frame.dtype != f"uint{bits}" or frame.shape[:2] != (shape or frame.shape[:2]):
                raise SettingsError(
                    f"The camera gives {frame.dtype} frames of {frame.shape[0]}x{frame.shape[1]}. Check `bits` and "
                    "`shape` in [detector]."
                )
            on_failure.pop_all()
        self.limits = DetectorLimits(frame.shape[:2], self._full_scale, "averages", triggered=False)
        self.identity = f"OpenCV camera {index}, exposure {exposure:g}, gain {gain:g}"

    def snap(self, exposure_s: float) -> Pixels:
        check_exposure(self.limits, exposure_s)
        frame = self._fresh_frame()
        if frame.shape[:2] != self.limits.shape:
            raise DeviceError("The camera has changed the size of its frames. Close other programs that use it.")
        if frame.ndim == 2:
            return frame
        # A pixel with one colour clipped is no longer linear, though its mean is within range.
        return np.where(frame.max(2) >= self._full_scale, np.float32(self._full_scale), frame.mean(2, np.float32))

    @contextmanager
    def another_exposure(self) -> Iterator[bool]:
        """Half the exposure, or else twice it, for a while. Gives whether the camera took either."""
        exposure, setting = self._exposure, cv2.CAP_PROP_EXPOSURE
        # On Windows it is meant to be log2 of seconds, but some cameras count in small units there too.
        in_stops = self._backend in ("dshow", "msmf") and exposure < 4
        others = (exposure - 1, exposure + 1) if in_stops else (exposure // 2, 2 * exposure)
        try:
            yield any(self._set(setting, other) and self._get(setting, other) != exposure for other in others)
        finally:
            self._set(setting, exposure)

    def close(self) -> None:
        self._capture.release()

    def _choose_format(self, shape: tuple[int, int] | None, bits: int) -> None:
        self._set(cv2.CAP_PROP_BUFFERSIZE, 1)
        # The size comes first, because DirectShow forgets the format when the size changes.
        if shape:
            self._set(cv2.CAP_PROP_FRAME_WIDTH, shape[1])
            self._set(cv2.CAP_PROP_FRAME_HEIGHT, shape[0])
        if bits == 16:
            self._set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"Y16 "))
            self._set(cv2.CAP_PROP_CONVERT_RGB, 0)

    def _hold_still(self, exposure: float | None, gain: float | None) -> tuple[float, float]:
        """Automatic exposure would cancel the very changes in brightness that are the signal."""
        self._set(cv2.CAP_PROP_AUTO_WB, 0)
        for manual in _MANUAL[self._backend]:
            if (
                self._set(cv2.CAP_PROP_AUTO_EXPOSURE, manual)
                and self._get(cv2.CAP_PROP_AUTO_EXPOSURE, manual) == manual
            ):
                break
        if self._capture.get(cv2.CAP_PROP_AUTO_EXPOSURE) in _AUTOMATIC.get(self._backend, ()):
            raise DeviceError("The camera's automatic exposure cannot be turned off, so it cannot measure light.")
        return self._fix("exposure", cv2.CAP_PROP_EXPOSURE, exposure), self._fix("gain", cv2.CAP_PROP_GAIN, gain)

    def _fix(self, key: str, setting: int, wanted: float | None) -> float:
        # Writing even the present value is what ends automatic control on some backends.
        value = float(self._capture.get(setting)) if wanted is None else wanted
        taken = self._get(setting, value) if self._set(setting, value) else float(self._capture.get(setting))
        if wanted is not None and not np.isclose(taken, wanted, rtol=0.02):
            raise SettingsError(f"The camera took {key} = {wanted:g} for {taken:g}. Choose a value that it offers.")
        return taken

    def _set(self, setting: int, value: float) -> bool:
        taken = bool(self._capture.set(setting, value))
        trace("set property %d to %g: %s", setting, value, taken)
        return taken

    def _get(self, setting: int, written: float) -> float:
        """Media Foundation gives a control's default in place of its value, so there only the light can tell."""
        return written if self._backend == "msmf" else float(self._capture.get(setting))

    def _fresh_frame(self) -> Pixels:
        started_s = time.perf_counter()
        # The queue's frames are old, and so is the one being exposed. On DirectShow, grab() would discard none.
        for _ in range(self._stale_frames + 1):
            found, frame = self._capture.read()
            if not found:
                raise DeviceDisconnectedError(
                    "The camera sends no frames. Check its cable, close other programs that use it, and open the "
                    "bench again."
                )
        self.snap_overhead_s = time.perf_counter() - started_s
        return np.asarray(frame)
