"""Shows one image at a time on a screen, and waits out the display's latency."""

import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import NonNegativeFloat, NonNegativeInt

from ..arrays import ByteArray
from ..errors import DeviceDisconnectedError, DeviceError, DeviceNotFoundError, DeviceTimeoutError
from ..events import suppressed
from ..interfaces import Depth, Modulator, ModulatorLimits
from ..playlist import Playlist

_PATIENCE_S = 30.0
# One pixel of the window must be one mirror, whatever scale the desktop is set to.
_UNSCALED = {"QT_ENABLE_HIGHDPI_SCALING": "0", "QT_SCALE_FACTOR": "1", "QT_SCREEN_SCALE_FACTORS": ""}


class Monitor(Modulator):
    """Nothing tells a computer when a frame has reached the mirrors. `muxcam check` measures `latency_s` optically."""

    def __init__(self, screen: NonNegativeInt | str | None = None, latency_s: NonNegativeFloat = 0.2) -> None:
        self.latency_s = latency_s
        self._window = subprocess.Popen(
            [sys.executable, "-P", Path(__file__).with_name("window.py"), "" if screen is None else str(screen)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | _UNSCALED,
        )
        # Pipes have no time-out on Windows, so they are used from a thread.
        self._worker = ThreadPoolExecutor(1)
        with ExitStack() as on_failure:
            on_failure.callback(self.close)
            try:
                about = self._exchange(b"")
            except DeviceDisconnectedError:
                raise DeviceNotFoundError(
                    "No window can be opened. Run muxcam on the computer's own desktop."
                ) from None
            if "screens" in about:
                raise DeviceNotFoundError(
                    "It is not clear which screen is the DMD. Extend the desktop onto it, and set `screen` in "
                    f"[modulator] to its number. The screens are: {', '.join(about['screens'])}."
                )
            # A projector spreads every level, white included, over a whole frame.
            depth = Depth(2**31, 1 / about["refresh_hz"], cycle_s=1 / about["refresh_hz"])
            self.limits = ModulatorLimits(tuple(about["shape"]), {1: depth, 8: depth}, triggered=False)
            self.identity = "monitor"
            self.show(np.zeros(self.limits.shape, np.uint8))
            on_failure.pop_all()

    def show(self, mirrors: ByteArray) -> None:
        if not self._exchange(Playlist.of([mirrors]).render(0, self.limits.shape).tobytes())["shown"]:
            raise DeviceError(
                "The pattern window does not fill the DMD's screen pixel for pixel. Check the video cable, set that "
                "screen's scale to 100%, and open the bench again."
            )
        time.sleep(self.latency_s)

    def close(self) -> None:
        self._window.kill()
        self._worker.shutdown()
        with suppressed(OSError), self._window:
            pass

    def _exchange(self, pixels: bytes) -> Any:
        def talk() -> bytes:
            assert self._window.stdin is not None
            assert self._window.stdout is not None
            with suppressed(OSError):
                self._window.stdin.write(pixels)
                self._window.stdin.flush()
            return self._window.stdout.readline()

        try:
            line = self._worker.submit(talk).result(_PATIENCE_S) if self._window.poll() is None else b""
        except TimeoutError:
            self.close()
            raise DeviceTimeoutError(
                "The pattern window is not being drawn. Turn off the screen saver and the lock screen."
            ) from None
        if not line:
            raise DeviceDisconnectedError("The pattern window has been closed. Open the bench again.")
        return json.loads(line)
