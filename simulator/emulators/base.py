"""What every emulator has: a place on the simulated rig, and a table for the bench file."""

import ctypes
import shutil
import subprocess
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from typing import Any
from unittest.mock import patch

from ...drivers import Playlist, Readings, Timing
from ...drivers.arrays import Pixels
from ..rig import Rig

_VIRTUAL_WAIT_S = 0.1
_LONGEST_THOUGHT_S = 0.02
_SMALLEST_BATCH, _LARGEST_BATCH = 4, 2048


class ProtocolViolation(AssertionError):
    """The driver did something that a real device would not refuse, but would go wrong on."""


class Unavailable(RuntimeError):
    """This computer lacks something that an emulator needs."""


class Emulator(ABC):
    """A stand-in for one device, which speaks that device's own protocol to the real driver."""

    physics: dict[str, dict[str, Any]]
    """The simulator's settings that make its device like this one, by section."""
    table: dict[str, Any]
    """The device's table in a bench file. It is complete once the emulator is connected."""
    rig: Rig
    plugged_in = True

    @abstractmethod
    def connected(self, folder: Path) -> AbstractContextManager[None]:
        """Within this, the driver's library or port leads here. `folder` is for scratch files."""

    def unplug(self) -> None:
        """Act from now on as if the cable had been pulled out."""
        self.plugged_in = False

    def _before_each_snap(self, look: Callable[[], None]) -> AbstractContextManager[object]:
        snap = self.rig.detector.snap

        def look_and_snap(exposure_s: float) -> Pixels:
            look()
            return snap(exposure_s)

        return patch.object(self.rig.detector, "snap", look_and_snap)

    def _arrived(self) -> Readings:
        """The detector's next readings. A virtual clock moves on a little, as a real one does between two polls."""
        detector, started_s = self.rig.detector, time.monotonic()
        batch = detector.read(0.0 if self.rig.clock.realtime else _VIRTUAL_WAIT_S)
        if batch:
            # A driver would take a long silence for a fault, so batches are as large as the physics is quick.
            quick = time.monotonic() - started_s < _LONGEST_THOUGHT_S
            detector.batch = min(2 * detector.batch, _LARGEST_BATCH) if quick else _SMALLEST_BATCH
        return batch

    def _arm(self, delay_s: float, exposure_s: float, count: int | None = None) -> None:
        self.rig.detector.batch = min(self.rig.detector.batch, _SMALLEST_BATCH)
        self.rig.detector.arm(Timing(exposure_s, delay_s + exposure_s, delay_s), count)

    def _project(self, playlist: Playlist, show_us: float, period_us: float, loop: bool, triggers: bool = True) -> None:
        dmd = self.rig.modulator
        dmd.close()
        if triggers:
            dmd.load(playlist, Timing(show_us / 1e6, period_us / 1e6))
            dmd.start(loop)
        if loop and len(playlist) == 1:
            dmd.held = playlist


def require(condition: object, rule: str) -> None:
    if not condition:
        raise ProtocolViolation(rule)


@contextmanager
def serving(step: Callable[[], None]) -> Iterator[None]:
    """Repeats `step` in a thread. What it raises there is raised here, at the end."""
    done = Event()

    def serve() -> None:
        while not done.is_set():
            step()

    with ThreadPoolExecutor(1) as pool:
        served = pool.submit(serve)
        try:
            yield
        finally:
            done.set()
            served.result()


def require_linux(what: str) -> None:
    if sys.platform != "linux":
        raise Unavailable(f"needs Linux, for {what}")


def tool(name: str) -> str:
    require_linux(name)
    if not (path := shutil.which(name)):
        raise Unavailable(f"needs {name}")
    return path


@cache
def shared_library(source: Path) -> bytes:
    with TemporaryDirectory() as folder:
        build("gcc", "-O2", "-Wall", "-Werror", "-shared", "-fPIC", source, "-o", path := Path(folder) / "library.so")
        return path.read_bytes()


class StandInLibrary(ctypes.CDLL):
    """Compiled from `source`. Each copy of the file is loaded afresh, with a state of its own."""

    def __init__(self, source: Path, path: Path) -> None:
        path.write_bytes(shared_library(source))
        self.path = str(path)
        super().__init__(self.path)

    def state(self, name: str) -> ctypes.c_int32:
        """One of its variables whose names begin with StandIn, to read or set."""
        return ctypes.c_int32.in_dll(self, f"StandIn{name}")


def build(program: str, *arguments: str | Path, folder: Path | None = None) -> None:
    result = subprocess.run([tool(program), *arguments], cwd=folder, capture_output=True, text=True, check=False)
    if result.returncode:
        raise RuntimeError(f"{program} failed:\n{result.stderr}")
