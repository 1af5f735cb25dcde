"""An ALP behind the stand-in library in alp.c, which is compiled on the spot."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import POINTER, c_int32, c_void_p
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from ...drivers import Placement, Playlist
from ...drivers.arrays import ByteArray
from .base import Emulator, StandInLibrary

_SHAPE = (768, 1024)


class _Sequence(ctypes.Structure):
    _fields_ = (
        *((name, c_int32) for name in ("bits", "count", "illuminate_us", "picture_us", "uninterrupted", "stripes")),
        ("pictures", POINTER(c_void_p)),
    )


_Listener = ctypes.CFUNCTYPE(None, POINTER(_Sequence), c_int32)


class AlpEmulator(Emulator):
    def __init__(self) -> None:
        self.table = {"driver": "alp"}
        self.physics = {
            "dmd": {
                "shape": _SHAPE,
                "binary_capacity": 43690,
                "grey_capacity": 43690 // 8,
                "binary_shortest_s": 10e-6,
                "grey_shortest_s": 3406e-6,
            }
        }
        # A detector's thread may still be looking at a picture when the library is about to free it.
        self._looking = Lock()
        self._on_show: Any = None

    @contextmanager
    def connected(self, folder: Path) -> Iterator[None]:
        self._library = StandInLibrary(Path(__file__).with_name("alp.c"), folder / "libalp43.so")
        self.table["library"] = self._library.path
        self._listener = _Listener(self._projecting)
        self._library.StandInListen(self._listener)
        yield

    def state(self, name: str) -> c_int32:
        """A variable of the library, to read or set: Allocated, DmdType, Memory, PluggedIn or PoweredDown."""
        return self._library.state(name)

    def unplug(self) -> None:
        self.state("PluggedIn").value = 0
        self.rig.modulator.close()

    def _projecting(self, pointer: Any, endless: int) -> None:
        with self._looking:
            sequence = self._on_show = pointer.contents if pointer else None
        if sequence is None:
            self.rig.modulator.close()
            return

        bits, (height, width) = sequence.bits, _SHAPE
        tile_width = 1 if sequence.stripes else width

        def mirrors(index: int) -> ByteArray:
            with self._looking:
                if self._on_show is not sequence:
                    return np.zeros((height, tile_width), np.uint8)
                data = ctypes.string_at(sequence.pictures[index], height * width * bits // 8)
            stored = np.frombuffer(data, np.uint8).reshape(height, -1)[:, :tile_width]
            return stored if bits == 8 else np.unpackbits(stored, 1, tile_width)

        placement = Placement((height, tile_width), repeats=(1, width // tile_width))
        playlist = Playlist(sequence.count, mirrors, placement, bits)
        self._project(playlist, sequence.illuminate_us, sequence.picture_us, bool(endless))
