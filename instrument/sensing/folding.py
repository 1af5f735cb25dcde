"""Every block shows the same pattern, so a channel's footprint on the canvas can be wrapped into one block."""

import numpy as np

from ..arrays import FloatArray, IntArray
from ..compiled import compiled

# An unsigned index cannot count from the end, which lets the compiler use vector instructions.
_U = np.uintp


@compiled
def fold(weights: FloatArray, corners: IntArray, canvas: FloatArray, views: FloatArray) -> None:
    """Fills `views` (channels, h, w)."""
    size, (height, width) = weights.shape[1], views.shape[1:]
    tiles = (size + 2 * width - 2) // width
    strip = np.empty((height, tiles * width), views.dtype)
    for channel in range(len(weights)):
        top, left = corners[channel, 0], corners[channel, 1]
        first, last = max(0, -left), min(size, canvas.shape[1] - left)
        strip[:] = 0
        for i in range(max(0, -top), min(size, canvas.shape[0] - top)):
            row, shift = _U((top + i) % height), left % width
            for j in range(first, last):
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
    tiles = (size + 2 * width - 2) // width
    strip = np.empty((height, tiles * width), views.dtype)
    for channel in range(len(weights)):
        top, left = corners[channel, 0], corners[channel, 1]
        first, last = max(0, -left), min(size, canvas.shape[1] - left)
        for i in range(height):
            for tile in range(tiles):
                for j in range(width):
                    strip[i, _U(tile * width + j)] = views[channel, i, j]
        for i in range(max(0, -top), min(size, canvas.shape[0] - top)):
            row, shift = _U((top + i) % height), left % width
            for j in range(first, last):
                canvas[_U(top + i), _U(left + j)] += weights[channel, _U(i), _U(j)] * strip[row, _U(shift + j)]
