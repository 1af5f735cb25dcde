"""A webcam under V4L2, in place of `cv2.VideoCapture`: it queues old frames, and starts in automatic exposure."""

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


class WebcamEmulator(Emulator):
    def __init__(self, manual: float | None = 1, queued: int = 5, gamma: float = 1.0) -> None:
        """`manual` is the value that ends automatic exposure, if any does. `queued` counts the frame being exposed."""
        self.table = {"driver": "opencv", "backend": "v4l2", "exposure": 50}
        self.physics = {"camera": {}}
        self.is_open = False
        self._manual, self._queued, self._gamma = manual, queued, gamma
        self._properties = {
            cv2.CAP_PROP_AUTO_EXPOSURE: 0.75 if manual == 0.25 else 3.0,
            cv2.CAP_PROP_EXPOSURE: 156.0,
            cv2.CAP_PROP_CONVERT_RGB: 1.0,
            cv2.CAP_PROP_FOURCC: float(cv2.VideoWriter.fourcc(*"YUYV")),
        }
        self._queue: deque[Pixels] = deque()

    @contextmanager
    def connected(self, folder: Path) -> Iterator[None]:
        real = cv2.VideoCapture

        def capture(source: int | str, *backend: int) -> Any:
            return real(source, *backend) if isinstance(source, str) else self._open(source, *backend)

        with patch("cv2.VideoCapture", capture):
            yield

    def _open(self, index: int, backend: int) -> Self:
        self.is_open = self.plugged_in and (index, backend) == (0, cv2.CAP_V4L2)
        return self

    def isOpened(self) -> bool:
        return self.is_open

    def release(self) -> None:
        self.is_open = False

    def get(self, name: int) -> float:
        return self._properties.get(name, -1.0)

    def set(self, name: int, value: float) -> bool:
        if name == cv2.CAP_PROP_AUTO_EXPOSURE and value != self._manual:
            return False
        if name == cv2.CAP_PROP_EXPOSURE:
            if self._automatic:
                return False
            value = np.clip(round(value), 1, 5000)
        if name in self._properties:
            self._properties[name] = float(value)
        return name in self._properties

    def grab(self) -> bool:
        if not (self.is_open and self.plugged_in):
            return False
        while len(self._queue) <= self._queued:
            self._queue.append(self.rig.detector.snap(self._properties[cv2.CAP_PROP_EXPOSURE] * _EXPOSURE_UNIT_S))
        self._grabbed = self._queue.popleft()
        return True

    def retrieve(self) -> tuple[bool, Pixels]:
        light = self._grabbed / np.float32(self.rig.detector.limits.full_scale)
        light = (light * (0.2 / light.mean()) if self._automatic else light).clip(0, 1) ** self._gamma
        if self.get(cv2.CAP_PROP_FOURCC) == cv2.VideoWriter.fourcc(*"Y16 ") and not self.get(cv2.CAP_PROP_CONVERT_RGB):
            return True, np.rint(65535 * light).astype(np.uint16)
        return True, np.dstack([np.rint(255 * light).astype(np.uint8)] * 3)

    @property
    def _automatic(self) -> bool:
        return self._properties[cv2.CAP_PROP_AUTO_EXPOSURE] != self._manual
