"""Any camera that OpenCV can open. It has no trigger, so playback steps."""

import sys
from contextlib import ExitStack
from typing import Literal

import cv2
import numpy as np
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from .arrays import Pixels
from .errors import DeviceDisconnectedError, DeviceError, DeviceNotFoundError, SettingsError
from .interfaces import Detector, DetectorLimits
from .timing import check_exposure

Backend = Literal["v4l2", "dshow", "msmf", "avfoundation"]

_USUAL_BACKENDS: dict[str, Backend] = {"win32": "dshow", "darwin": "avfoundation"}
# What means manual exposure depends on the backend, and for V4L2 on OpenCV's version, so each is tried in turn.
_MANUAL = {"v4l2": (1, 0.25), "dshow": (0.25,), "msmf": (0,), "avfoundation": (0,)}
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
        self._stale_frames = stale_frames
        self._capture = cv2.VideoCapture(index, getattr(cv2, f"CAP_{backend.upper()}"))
        with ExitStack() as on_failure:
            on_failure.callback(self.close)
            if not self._capture.isOpened():
                raise DeviceNotFoundError(
                    f"OpenCV cannot open camera {index} with {backend}. Check that it is plugged in, that no other "
                    "program is using it, and that you may use cameras (on Linux, join the group 'video')."
                )
            self._choose_format(shape, bits)
            exposure, gain = self._hold_still(backend, exposure, gain)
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

    def close(self) -> None:
        self._capture.release()

    def _choose_format(self, shape: tuple[int, int] | None, bits: int) -> None:
        self._capture.set(cv2.CAP_PROP_BUFFERSIZE, 1)
        if bits == 16:
            self._capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"Y16 "))
            self._capture.set(cv2.CAP_PROP_CONVERT_RGB, 0)
        if shape:
            self._capture.set(cv2.CAP_PROP_FRAME_WIDTH, shape[1])
            self._capture.set(cv2.CAP_PROP_FRAME_HEIGHT, shape[0])

    def _hold_still(self, backend: Backend, exposure: float | None, gain: float | None) -> tuple[float, float]:
        """Automatic exposure would cancel the very changes in brightness that are the signal."""
        capture = self._capture
        capture.set(cv2.CAP_PROP_AUTO_WB, 0)
        for manual in _MANUAL[backend]:
            if capture.set(cv2.CAP_PROP_AUTO_EXPOSURE, manual) and capture.get(cv2.CAP_PROP_AUTO_EXPOSURE) == manual:
                break
        if capture.get(cv2.CAP_PROP_AUTO_EXPOSURE) in _AUTOMATIC.get(backend, ()):
            raise DeviceError("The camera's automatic exposure cannot be turned off, so it cannot measure light.")
        return self._fix("exposure", cv2.CAP_PROP_EXPOSURE, exposure), self._fix("gain", cv2.CAP_PROP_GAIN, gain)

    def _fix(self, key: str, setting: int, wanted: float | None) -> float:
        # Writing even the present value is what ends automatic control on some backends.
        self._capture.set(setting, self._capture.get(setting) if wanted is None else wanted)
        taken = float(self._capture.get(setting))
        if wanted is not None and not np.isclose(taken, wanted, rtol=0.02):
            raise SettingsError(f"The camera took {key} = {wanted:g} for {taken:g}. Choose a value that it offers.")
        return taken

    def _fresh_frame(self) -> Pixels:
        # The queue's frames are old, and so is the one that was being exposed.
        if all(self._capture.grab() for _ in range(self._stale_frames + 1)):
            found, frame = self._capture.retrieve()
            if found:
                return np.asarray(frame)
        raise DeviceDisconnectedError(
            "The camera sends no frames. Check its cable, close other programs that use it, and open the bench again."
        )
