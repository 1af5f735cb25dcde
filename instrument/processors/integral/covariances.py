"""How the readings of nearby blocks vary together, and with a block's pixels, over natural pictures."""

from functools import lru_cache

import numpy as np

from ...core import FloatArray, Sensing, Shape, prior

Member = tuple[Shape, Shape]
"""A block near the one being estimated: its offset in blocks, and how much of it lies inside the picture."""


class Covariances:
    """From what each exposure really measures: the displayed pattern times the channels' mean footprint."""

    def __init__(self, sensing: Sensing) -> None:
        self._block = height, width = sensing.block
        footprint, self._margin = sensing.mean_footprint()
        rows, cols = (np.arange(side) - self._margin for side in footprint.shape)
        tiled = sensing.matrix.dense().reshape(-1, height, width)[:, rows % height][:, :, cols % width]
        self._whole = tiled * footprint
        self._fields: dict[Shape, FloatArray] = {}

    def views(self, visible: Shape) -> FloatArray:
        """(exposures, h, w), with a margin for blur. The padding below and right of the picture is known to be dark."""
        rows, cols = (
            (np.arange(size) < self._margin + seen) | (seen == side)
            for size, seen, side in zip(self._whole.shape[1:], visible, self._block, strict=True)
        )
        return np.asarray(self._whole * np.outer(rows, cols))

    def flat(self, visible: Shape) -> FloatArray:
        """(exposures,): the readings of a picture of ones."""
        return np.asarray(self.views(visible).sum((1, 2)))

    def joint(self, members: list[Member]) -> FloatArray:
        """The covariance of the members' readings."""
        rows = []
        for (row, col), visible in members:
            views = self.views(visible).reshape(len(self._whole), -1)
            fields = [self._field(seen, (row - r, col - c)).reshape(views.shape) for (r, c), seen in members]
            rows.append([views @ field.T for field in fields])
        return np.block(rows)

    def with_pixels(self, members: list[Member], visible: Shape) -> FloatArray:
        """The covariance of the members' readings with the visible pixels of the block at offset (0, 0)."""
        rows, cols = (slice(self._margin, self._margin + side) for side in visible)
        fields = [self._field(seen, (-row, -col))[:, rows, cols] for (row, col), seen in members]
        return np.concatenate(fields).reshape(-1, visible[0] * visible[1])

    def _field(self, visible: Shape, offset: Shape) -> FloatArray:
        """The covariance of a block's readings with the pixels of the window that lies `offset` blocks from it."""
        height, width = self._block
        if visible not in self._fields:
            reach = (0, 0), (2 * height, 2 * height), (2 * width, 2 * width)
            self._fields[visible] = prior.apply(np.pad(self.views(visible), reach))
        corner = self._fields[visible][:, (2 + offset[0]) * height :, (2 + offset[1]) * width :]
        return corner[:, : self._whole.shape[1], : self._whole.shape[2]]


covariances = lru_cache(maxsize=2)(Covariances)
