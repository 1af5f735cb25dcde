"""The pictures that the window keeps, and which of them comes next."""

import itertools
from collections.abc import Iterator, Sequence
from tempfile import SpooledTemporaryFile
from threading import Lock

import numpy as np

from ..arrays import Pixels, Shape
from ..playlist import Placement

_IN_MEMORY_BYTES = 2**29
_OPAQUE = 0xFF000000
_BLACK = ~0


class Reel:
    """One thread changes it while another draws from it. A long list goes to a temporary file."""

    def __init__(self, shape: Shape) -> None:
        self._lock = Lock()
        self._canvas = np.full(shape, _OPAQUE, np.uint32)
        self._tiles = SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
        self._placement = self._drawn_at = Placement(shape)
        self._numbers: Iterator[int] = itertools.repeat(_BLACK)

    def clear(self, placement: Placement) -> None:
        with self._lock:
            self._placement, self._numbers = placement, itertools.repeat(_BLACK)
            self._tiles.seek(0)
            self._tiles.truncate()

    def add(self, tile: bytes) -> None:
        with self._lock:
            self._tiles.seek(0, 2)
            self._tiles.write(tile)

    def play(self, intro: Sequence[int], cycle: Sequence[int], frames_each: int) -> None:
        with self._lock:
            order = itertools.chain(intro, itertools.cycle(cycle))
            self._numbers = (number for number in order for _ in range(frames_each))

    def next_frame(self) -> Pixels:
        """(height, width) words of 0xFFRRGGBB. The same array comes back every time."""
        with self._lock:
            number, placement = next(self._numbers), self._placement
            size = 4 * placement.tile_shape[0] * placement.tile_shape[1]
            self._tiles.seek(max(0, number) * size)
            data = self._tiles.read(size * (number >= 0))
        if placement != self._drawn_at:
            self._canvas[:], self._drawn_at = _OPAQUE, placement
        tile: Pixels = np.frombuffer(data, np.uint32)
        self._canvas[placement.area] = (
            placement.expand(tile.reshape(placement.tile_shape)) if data else _OPAQUE | ~number
        )
        return self._canvas
