"""A private X server whose frame buffer can be read. It needs Xvfb."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import numpy as np

from ...drivers.arrays import ByteArray, Shape
from .base import require, tool


@dataclass(frozen=True)
class XServer:
    process: "subprocess.Popen[bytes]"
    pixels: ByteArray
    """(height, width, 4): blue, green, red and a spare. They change as the server draws."""

    def end(self) -> None:
        self.process.terminate()
        self.process.wait()


@contextmanager
def x_server(shape: Shape, folder: Path) -> Iterator[XServer]:
    """Within this, new windows open there."""
    height, width = shape
    command = [tool("Xvfb"), "-nolisten", "tcp", "-nocursor", "-noreset", "-displayfd", "1", "-fbdir", str(folder)]
    command += ["-screen", "0", f"{width}x{height}x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            assert process.stdout is not None
            require(display := process.stdout.readline().strip(), "Xvfb did not start")
            pixels = np.memmap(folder / "Xvfb_screen0", mode="r")[-4 * height * width :].reshape(height, -1, 4)
            with patch.dict(os.environ, DISPLAY=f":{int(display)}", QT_QPA_PLATFORM="xcb"):
                yield XServer(process, pixels)
        finally:
            process.terminate()
