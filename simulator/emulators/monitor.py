"""A DMD on the screen of a private X server, whose frame buffer is read for the mirrors. It needs Xvfb."""

import os
import subprocess
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Lock
from unittest.mock import patch

import numpy as np

from ...drivers.arrays import ByteArray, Pixels, Shape
from .base import Emulator, require, serving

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
        height, width = self._shape
        command = ["Xvfb", "-nolisten", "tcp", "-nocursor", "-noreset", "-displayfd", "1", "-fbdir", str(folder)]
        command += ["-screen", "0", f"{width}x{height}x24"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as self._server:
            try:
                assert self._server.stdout is not None
                require(display := self._server.stdout.readline().strip(), "Xvfb did not start")
                # The file ends with four bytes for each pixel: blue, green, red and a spare.
                self._screen = np.memmap(folder / "Xvfb_screen0", mode="r")[-4 * height * width :].reshape(
                    height, -1, 4
                )
                snap = self.rig.detector.snap

                def snap_screen(exposure_s: float) -> Pixels:
                    self._look()
                    return snap(exposure_s)

                with (
                    patch.dict(os.environ, DISPLAY=f":{int(display)}", QT_QPA_PLATFORM="xcb"),
                    patch.object(self.rig.detector, "snap", snap_screen),
                    serving(self._watch),
                ):
                    yield
            finally:
                self._server.terminate()

    def unplug(self) -> None:
        self._server.terminate()
        self._server.wait()

    def _watch(self) -> None:
        # With no latency to act out, a look before each exposure is enough.
        if self._latency_s:
            self._look()
        time.sleep(_WATCH_S)

    def _look(self) -> None:
        with self._looking:
            if not np.array_equal(green := np.array(self._screen[..., 1]), self._latest):
                self._latest = green
                self._on_the_way.append((time.monotonic() + self._latency_s, green))
            while self._on_the_way and self._on_the_way[0][0] <= time.monotonic():
                self.rig.modulator.show(self._on_the_way.popleft()[1])
