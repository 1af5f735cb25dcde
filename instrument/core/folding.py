"""Every block shows the same pattern, so a channel's footprint on the canvas can be wrapped into one block."""

import numpy as np

from ...drivers.arrays import FloatArray, IntArray
from .compiled import compiled

# An unsigned index cannot count from the end, which lets the compiler use vector instructions.
_U = np.uintp


@compiled
def fold(weights: FloatArray, corners: IntArray, canvas: FloatArray, views: FloatArray) -> None:
    """Fills `views` (channels, h, w)."""
    size, (height, width) = weights.shape[1], views.shape[1:]
    strip, tiles = _strip(size, views)
    for channel in range(len(weights)):
        top, left = corners[channel, 0], corners[channel, 1]
        rows, cols = _inside(top, size, canvas.shape[0]), _inside(left, size, canvas.shape[1])
        strip[:] = 0
        for i in rows:
            row, shift = _U((top + i) % height), left % width
            for j in cols:
                strip[row, _U(shift + j)] += weights[channel, _U(i), _U(j)] * canvas[_U(top + i), _U(left + j)]
        for i in range(height):
            for j in range(width):
                views[channel, i, j] = strip[i, j]
            for tile in range(1, tiles):
                for j in range(width):
                    views[channel, i, j] += strip[i, _U(tile * width + j)]


@compiled
def unfold(weights: FloatArray, corners: IntArray, views: FloatArray, canvas: FloatArray) -> None:
    """The transpose of `fold`, added to `canvas`."""
    size, (height, width) = weights.shape[1], views.shape[1:]
    strip, tiles = _strip(size, views)
    for channel in range(len(weights)):
        top, left = corners[channel, 0], corners[channel, 1]
        rows, cols = _inside(top, size, canvas.shape[0]), _inside(left, size, canvas.shape[1])
        for i in range(height):
            for tile in range(tiles):
                for j in range(width):
                    strip[i, _U(tile * width + j)] = views[channel, i, j]
        for i in rows:
            row, shift = _U((top + i) % height), left % width
            for j in cols:
                canvas[_U(top + i), _U(left + j)] += weights[channel, _U(i), _U(j)] * strip[row, _U(shift + j)]


@compiled
def _strip(size: int, views: FloatArray) -> tuple[FloatArray, int]:
    """A row of blocks that holds a footprint at any shift, and their number."""
    height, width = views.shape[1:]
    tiles = (size + 2 * width - 2) // width
    return np.empty((height, tiles * width), views.dtype), tiles


@compiled
def _inside(corner: int, size: int, side: int) -> range:
    """A footprint's rows or columns that lie on the canvas."""
    return range(max(0, -corner), min(size, side - corner))
