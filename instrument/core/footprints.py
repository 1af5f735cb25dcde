"""Where each channel's light comes from, when blur or coarse pixels make channels overlap."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from ...drivers.arrays import FloatArray, IntArray, Shape
from .content import Content


@dataclass(frozen=True, eq=False)
class Footprints(Content):
    weights: FloatArray
    """(channels, size, size): the share of each scene pixel's light that reaches the channel."""
    corners: IntArray
    """(channels, 2): the row and column on the canvas of each window's first pixel. Windows may overhang."""
    per_pixel: bool
    """True when a channel is one pixel of a coarse sensor; False when channel i is the superpixel of block i."""

    def __post_init__(self) -> None:
        # The compiled loops do not check their bounds.
        count, size = len(self.weights), self.weights.shape[-1]
        if self.weights.shape != (count, size, size) or self.corners.shape != (count, 2):
            raise ValueError("Every footprint needs a square window and a corner.")
        super().__post_init__()

    def parts(self) -> dict[str, Any]:
        return {"footprints": self.weights, "corners": self.corners, "per_pixel": int(self.per_pixel)}

    def select(self, channels: slice) -> "Footprints":
        return replace(self, weights=self.weights[channels], corners=self.corners[channels])

    def within(self, canvas: Shape) -> "Footprints":
        """Without the parts past the bottom and the right of the canvas."""
        rows, cols = (self.corners[:, axis, None] + np.arange(self.weights.shape[1]) for axis in range(2))
        return replace(self, weights=self.weights * (rows < canvas[0])[..., None] * (cols < canvas[1])[:, None])

    def spread(self, canvas: Shape) -> sparse.csr_array:
        """The footprints as a (channels, canvas pixels) matrix."""
        channel, row, col = np.nonzero(self.weights)
        weight = self.weights[channel, row, col]
        row, col = row + self.corners[channel, 0], col + self.corners[channel, 1]
        inside = (row >= 0) & (row < canvas[0]) & (col >= 0) & (col < canvas[1])
        places = channel[inside].astype(np.int32), (row * canvas[1] + col)[inside].astype(np.int32)
        return sparse.csr_array((weight[inside], places), (len(self.weights), canvas[0] * canvas[1]))

    def fold(self, canvas: FloatArray, block: Shape) -> FloatArray:
        """(channels, h * w): what each channel sees, wrapped into one block. A reading is a pattern times this."""
        from .folding import fold  # numba is slow to load, and most frames have no footprints

        views = np.empty((len(self.weights), *block), np.result_type(canvas, np.float32))
        fold(self.weights, self.corners, np.ascontiguousarray(canvas, views.dtype), views)
        return views.reshape(len(views), -1)

    def unfold(self, views: FloatArray, block: Shape, canvas: FloatArray) -> FloatArray:
        """Adds the transpose of `fold` to `canvas`, and gives it back."""
        from .folding import unfold

        views = np.ascontiguousarray(views, canvas.dtype).reshape(len(self.weights), *block)
        unfold(self.weights, self.corners, views, canvas)
        return canvas
