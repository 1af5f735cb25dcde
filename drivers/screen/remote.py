"""The drivers' handle on the window, which is a program of its own."""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import asdict
from typing import Any

import numpy as np

from ..arrays import IntArray, Shape
from ..errors import DeviceDisconnectedError, DeviceError, DeviceNotFoundError, DeviceTimeoutError
from ..events import suppressed, trace
from ..playlist import Placement

_PATIENCE_S = 30.0
_QT_SETTINGS = {
    # One pixel of the window must be one mirror, whatever scale the desktop is set to.
    "QT_ENABLE_HIGHDPI_SCALING": "0",
    "QT_SCALE_FACTOR": "1",
    "QT_SCREEN_SCALE_FACTORS": "",
    # Qt would otherwise idle for 5 ms of every frame.
    "QT_QPA_UPDATE_IDLE_TIME": "0",
}


class Screen:
    """It keeps a list of pictures, each a tile of 0xRRGGBB words, and shows them by number.

    A negative number `~colour` stands for a tile of that one colour.
    """

    def __init__(self, wanted: int | str | None, shape: Shape | None = None, every_frame: bool = False) -> None:
        """By default it is the one screen that is not the primary. With `shape`, it waits for a screen of that size.

        With `every_frame` it draws a picture for each vertical sync, which needs OpenGL.
        """
        options = {"wanted": "" if wanted is None else str(wanted), "shape": shape, "every_frame": every_frame}
        self._window = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.window", json.dumps(options)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            # It must find this same muxcam.
            env=os.environ | _QT_SETTINGS | {"PYTHONPATH": os.pathsep.join(sys.path)},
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
                size = f" at {shape[1]}x{shape[0]}" if shape else ""
                raise DeviceNotFoundError(
                    f"It is not clear which screen is the DMD. Extend the desktop onto it{size}, and set `screen` in "
                    f"[modulator] to its number. The screens are: {', '.join(about['screens'])}."
                )
            if "no_opengl" in about:
                raise DeviceNotFoundError(
                    "The pattern window needs OpenGL, with 8 bits for each colour. Install the graphics card's own "
                    "driver, and do not use a remote desktop."
                )
            self.shape: Shape = tuple(about["shape"])
            self.frame_s: float = 1 / about["refresh_hz"]
            on_failure.pop_all()

    def clear(self, placement: Placement) -> None:
        """Forgets every picture and shows black. Those that follow are placed like this."""
        placement.check_fits(self.shape)
        self._request("clear", **asdict(placement))

    def add(self, tile: IntArray) -> None:
        self._request("add", (tile.astype(np.uint32, copy=False) | np.uint32(0xFF000000)).tobytes())

    def play(self, intro: Sequence[int], cycle: Sequence[int], frames_each: int = 1) -> None:
        """`intro` once and then `cycle` for ever, from the next frame on. It returns at once."""
        self._request("play", intro=intro, cycle=cycle, frames_each=frames_each)

    def show(self, tile: IntArray, placement: Placement) -> None:
        """This picture alone. It returns once the picture has been handed to the display."""
        self.clear(placement)
        self.add(tile)
        self._request("hold")

    def close(self) -> None:
        self._window.kill()
        self._worker.shutdown()
        with suppressed(OSError), self._window:
            pass

    def _request(self, action: str, data: bytes = b"", **values: object) -> None:
        header = json.dumps({"action": action, "size": len(data), **values})
        trace("> %.200s", header)
        if not self._exchange(f"{header}\n".encode() + data)["exact"]:
            raise DeviceError(
                "The pattern window does not fill the DMD's screen pixel for pixel. Check the video cable, set that "
                "screen's scale to 100%, and open the bench again."
            )

    def _exchange(self, message: bytes) -> Any:
        def talk() -> bytes:
            assert self._window.stdin is not None
            assert self._window.stdout is not None
            with suppressed(OSError):
                self._window.stdin.write(message)
                self._window.stdin.flush()
            return self._window.stdout.readline()

        try:
            line = self._worker.submit(talk).result(_PATIENCE_S) if self._window.poll() is None else b""
        except TimeoutError:
            self.close()
            raise DeviceTimeoutError(
                "The pattern window is not being drawn. Turn off the screen saver and the lock screen."
            ) from None
        trace("< %s", line.decode().strip())
        if not line:
            raise DeviceDisconnectedError("The pattern window has been closed. Open the bench again.")
        return json.loads(line)
