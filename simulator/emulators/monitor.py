"""A DMD on the screen of a private X server, whose frame buffer is read for the mirrors. It needs Xvfb."""

import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Lock

import numpy as np

from ...drivers.arrays import ByteArray, Shape
from .base import Emulator, serving
from .xserver import x_server

_WATCH_S = 0.005


class MonitorEmulator(Emulator):
    def __init__(self, shape: Shape = (240, 320), latency_s: float = 0.0) -> None:
        self.table = {"driver": "monitor", "screen": 0, "latency_s": latency_s}
        self.physics = {"dmd": {"shape": shape}}
        self._shape, self._latency_s = shape, latency_s
        self._latest = np.zeros(shape, np.uint8)
        self._on_the_way: deque[tuple[float, ByteArray]] = deque()
        self._looking = Lock()

    @contextmanager
    def connected(self, folder: Path) -> Iterator[None]:
        with x_server(self._shape, folder) as self._server, self._before_each_snap(self._look), serving(self._watch):
            yield

    def unplug(self) -> None:
        self._server.end()

    def _watch(self) -> None:
        # With no latency to act out, a look before each exposure is enough.
        if self._latency_s:
            self._look()
        time.sleep(_WATCH_S)

    def _look(self) -> None:
        with self._looking:
            if not np.array_equal(green := np.array(self._server.pixels[..., 1]), self._latest):
                self._latest = green
                self._on_the_way.append((time.monotonic() + self._latency_s, green))
            while self._on_the_way and self._on_the_way[0][0] <= time.monotonic():
                self.rig.modulator.show(self._on_the_way.popleft()[1])
