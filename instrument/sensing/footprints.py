"""Where each channel's light comes from, when blur or coarse pixels make channels overlap."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from ..arrays import FloatArray, IntArray, Shape


@dataclass(frozen=True, eq=False)
class Footprints:
    weights: FloatArray
    """(channels, size, size): the share of each scene pixel's light that reaches the channel."""
    corners: IntArray
    """(channels, 2): the row and column on the canvas of each window's first pixel. Windows may overhang."""
    per_pixel: bool
    """True when a channel is one pixel of a coarse sensor; False when channel i is the superpixel of block i."""

    def within(self, canvas: Shape) -> "Footprints":
        """Without the parts past the bottom and the right of the canvas."""
        rows, cols = (self.corners[:, axis, None] + np.arange(self.weights.shape[1]) for axis in range(2))
        return replace(self, weights=self.weights * (rows < canvas[0])[..., None] * (cols < canvas[1])[:, None])

    def spread(self, canvas: Shape) -> sparse.csr_array:
        """The footprints as a (channels, canvas pixels) matrix."""
        channel, row, col, weight = self._entries(canvas)
        places = channel.astype(np.int32), (row * canvas[1] + col).astype(np.int32)
        return sparse.csr_array((weight, places), (len(self.weights), canvas[0] * canvas[1]))

    def folded(self, canvas: Shape, block: Shape) -> sparse.coo_array:
        """Maps the canvas to what each channel sees, wrapped into one block: (channels * h * w, canvas pixels).

        Every block shows the same pattern, so a reading is that pattern times this view.
        """
        channel, row, col, weight = self._entries(canvas)
        target = (channel * block[0] + row % block[0]) * block[1] + col % block[1]
        shape = (len(self.weights) * block[0] * block[1], canvas[0] * canvas[1])
        return sparse.coo_array((weight, (target.astype(np.int32), (row * canvas[1] + col).astype(np.int32))), shape)

    def _entries(self, canvas: Shape) -> tuple[IntArray, IntArray, IntArray, FloatArray]:
        channel, row, col = np.nonzero(self.weights)
        weight = self.weights[channel, row, col]
        row, col = row + self.corners[channel, 0], col + self.corners[channel, 1]
        inside = (row >= 0) & (row < canvas[0]) & (col >= 0) & (col < canvas[1])
        return channel[inside], row[inside], col[inside], weight[inside]
