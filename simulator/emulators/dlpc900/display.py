"""A graphics card and its cable: the frames that a window presents on a real X server, with their faults."""

import os
import select
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Lock
from typing import Literal
from unittest.mock import patch

import numpy as np

from ....drivers.arrays import ByteArray, Shape
from ..base import shared_library
from ..xserver import x_server

FrameFault = Literal["drop", "repeat"]

_PATIENCE_S = 30.0


class Display:
    """The window draws one frame each time that one is asked for, so video keeps time with a virtual clock."""

    def __init__(self) -> None:
        self.fault_at: Callable[[int], FrameFault | None] = lambda number: None
        """What befalls each frame that the board receives, by its number in `frames`."""
        self.recolour: Callable[[ByteArray], ByteArray] = lambda pixels: pixels
        """What the graphics driver does to (height, width, 4) pixels of blue, green, red and a spare."""
        self.frames = 0
        self._window: socket.socket | None = None
        self._asking = Lock()

    @contextmanager
    def connected(self, shape: Shape, folder: Path) -> Iterator[None]:
        library, address = folder / "vsync.so", str(folder / "vsync")
        library.write_bytes(shared_library(Path(__file__).with_name("vsync.c")))
        with (
            x_server(shape, folder) as self._server,
            socket.create_server(address, family=socket.AF_UNIX) as self._listener,
            patch.dict(os.environ, LD_PRELOAD=str(library), MUXCAM_VSYNC=address, QT_XCB_GL_INTEGRATION="xcb_glx"),
        ):
            self._latest = np.array(self._server.pixels)
            try:
                yield
            finally:
                self._hang_up()

    def next_frame(self) -> ByteArray:
        fault, self.frames = self.fault_at(self.frames), self.frames + 1
        if fault != "repeat":
            self._latest = self.recolour(self.swap(2 if fault == "drop" else 1))
        return self._latest

    def swap(self, times: int = 1) -> ByteArray:
        """Lets the window go on, and returns the screen once it has drawn."""
        with self._asking:
            for _ in range(times):
                if not self._let_draw() and select.select([self._listener], [], [], 0)[0]:
                    self._window, _ = self._listener.accept()
                    self._window.settimeout(_PATIENCE_S)
                    self._window.recv(1)
            return np.array(self._server.pixels)

    def _let_draw(self) -> bool:
        with suppress(ConnectionError):
            if self._window and self._window.send(b"\0") and self._window.recv(1):
                return True
        self._hang_up()
        return False

    def _hang_up(self) -> None:
        if self._window:
            self._window.close()
        self._window = None
