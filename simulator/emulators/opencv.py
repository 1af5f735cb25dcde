"""A webcam in place of `cv2.VideoCapture`, with the habits of each of OpenCV's backends.

It starts in automatic exposure. V4L2, Media Foundation and AVFoundation queue old frames, and DirectShow holds one.
"""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self
from unittest.mock import patch

import cv2
import numpy as np

from ...drivers.arrays import Pixels
from .base import Emulator

_EXPOSURE_UNIT_S = 100e-6
_YUYV, _Y16 = (float(cv2.VideoWriter.fourcc(*name)) for name in ("YUYV", "Y16 "))


class WebcamEmulator(Emulator):
    def __init__(self, manual: float | None = 1, queued: int = 5, gamma: float = 1.0, backend: str = "v4l2") -> None:
        """`manual` ends automatic exposure under V4L2, if any value does. `queued` counts the frame being exposed."""
        self._backend, self._in_stops = backend, backend in ("dshow", "msmf")
        exposure = {} if backend == "avfoundation" else {"exposure": -8 if self._in_stops else 50}
        self.table = {"driver": "opencv", "backend": backend, **exposure}
        self.physics = {"camera": {}}
        self.is_open = False
        self.obeys_exposure = True
        """False acts out a camera that takes the setting and ignores it."""
        self._manual = {"dshow": 0.25, "msmf": 0}.get(backend, manual)
        self._queued, self._gamma = 1 if backend == "dshow" else queued, gamma
        self._defaults = {
            cv2.CAP_PROP_AUTO_EXPOSURE: 1.0 if self._in_stops else 0.75 if manual == 0.25 else 3.0,
            cv2.CAP_PROP_EXPOSURE: -7.0 if self._in_stops else 156.0 if exposure else 50.0,
            cv2.CAP_PROP_CONVERT_RGB: 1.0,
            cv2.CAP_PROP_FOURCC: _YUYV,
        }
        self._properties = dict(self._defaults)
        self._queue: deque[Pixels] = deque()

    @contextmanager
    def connected(self, folder: Path) -> Iterator[None]:
        real = cv2.VideoCapture

        def capture(source: int | str, *backend: int) -> Any:
            return real(source, *backend) if isinstance(source, str) else self._open(source, *backend)

        with patch("cv2.VideoCapture", capture):
            yield

    def _open(self, index: int, backend: int) -> Self:
        self.is_open = self.plugged_in and (index, backend) == (0, getattr(cv2, f"CAP_{self._backend.upper()}"))
        return self

    def isOpened(self) -> bool:
        return self.is_open

    def release(self) -> None:
        self.is_open = False

    def get(self, name: int) -> float:
        if self._backend == "avfoundation":
            return 0.0
        return (self._defaults if self._backend == "msmf" else self._properties).get(name, -1.0)

    def set(self, name: int, value: float) -> bool:
        if name in (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT) and self._backend == "dshow":
            self._properties[cv2.CAP_PROP_FOURCC] = _YUYV
        if self._backend == "avfoundation" or (name == cv2.CAP_PROP_AUTO_EXPOSURE and value != self._manual):
            return False
        if name == cv2.CAP_PROP_EXPOSURE:
            if self._automatic or (self._in_stops and not -13 <= value <= -1):
                return False
            value = round(value) if self._in_stops else np.clip(round(value), 1, 5000)
        if name in self._properties:
            self._properties[name] = float(value)
        return name in self._properties

    def grab(self) -> bool:
        if self.is_open and self.plugged_in and self._backend != "dshow":
            self._advance()
        return self.is_open and self.plugged_in

    def retrieve(self) -> tuple[bool, Pixels]:
        if self._backend == "dshow":
            self._advance()
        light = self._grabbed / np.float32(self.rig.detector.limits.full_scale)
        light = (light * (0.2 / light.mean()) if self._automatic else light).clip(0, 1) ** self._gamma
        if self._properties[cv2.CAP_PROP_FOURCC] == _Y16 and not self._properties[cv2.CAP_PROP_CONVERT_RGB]:
            return True, np.rint(65535 * light).astype(np.uint16)
        return True, np.dstack([np.rint(255 * light).astype(np.uint8)] * 3)

    def read(self) -> tuple[bool, Pixels | None]:
        return self.retrieve() if self.grab() else (False, None)

    def _advance(self) -> None:
        setting = (self._properties if self.obeys_exposure else self._defaults)[cv2.CAP_PROP_EXPOSURE]
        while len(self._queue) <= self._queued:
            self._queue.append(self.rig.detector.snap(2**setting if self._in_stops else setting * _EXPOSURE_UNIT_S))
        self._grabbed = self._queue.popleft()

    @property
    def _automatic(self) -> bool:
        # AVFoundation cannot turn it off, so only a camera that has none is of use there.
        return self._backend != "avfoundation" and self._properties[cv2.CAP_PROP_AUTO_EXPOSURE] != self._manual
