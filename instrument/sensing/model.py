"""The camera as a linear map."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..arrays import BoolArray, FloatArray, IntArray, Shape, freeze
from .footprints import Footprints
from .matrices import Matrix
from .ridge import Ridge


@dataclass(frozen=True, eq=False)
class Sensing:
    """readings = forward(canvas), shaped (channels, exposures).

    The canvas is the picture, padded at the bottom and right to whole blocks. Every block shows the same patterns.
    """

    matrix: Matrix
    """One row per exposure: what was really displayed, or the signed matrix where there were no optics."""
    shape: Shape
    """Of the picture."""
    positions: IntArray
    """(blocks, 2): the row and column of each measured block. Without footprints, channel i is block i's sum."""
    footprints: Footprints | None = None
    model_error: float = 0.0
    """RMS error of this map, as a share of a channel's mean reading."""
    origin: Shape = (0, 0)
    """The DMD row and column of the picture's first mirror."""
    mirrors_per_pixel: int = 1

    def __post_init__(self) -> None:
        freeze(self, "positions")

    @classmethod
    def ideal(cls, matrix: Matrix, shape: Shape) -> "Sensing":
        """Exactly y = phi x on every block of a picture, with blocks in row order."""
        return cls(matrix, shape, np.argwhere(np.ones(_grid(shape, matrix.block), bool)))

    @property
    def block(self) -> Shape:
        return self.matrix.block

    @property
    def grid(self) -> Shape:
        """Blocks down and across."""
        return _grid(self.shape, self.block)

    @property
    def canvas_shape(self) -> Shape:
        return self.grid[0] * self.block[0], self.grid[1] * self.block[1]

    @property
    def channels(self) -> int:
        return len(self.positions) if self.footprints is None else len(self.footprints.weights)

    @property
    def exposures(self) -> int:
        return len(self.matrix)

    @cached_property
    def measured(self) -> BoolArray:
        """Which pixels of the canvas lie in a measured block."""
        return self.from_blocks(np.ones((len(self.positions), self.block[0] * self.block[1]), np.float32)) > 0

    @cached_property
    def flat_response(self) -> FloatArray:
        """(exposures,): the readings of one ideal block of ones."""
        return self.matrix.apply(np.ones((1, self.block[0] * self.block[1]), np.float32)).ravel().astype(float)

    @cached_property
    def without_overlap(self) -> "Sensing":
        """The same patterns and blocks, read as ideal block sums."""
        return self if self.footprints is None else replace(self, footprints=None)

    def pad(self, picture: FloatArray) -> FloatArray:
        return np.pad(picture, [(0, full - side) for full, side in zip(self.canvas_shape, self.shape, strict=True)])

    def crop(self, canvas: FloatArray) -> FloatArray:
        return canvas[..., : self.shape[0], : self.shape[1]]

    def to_blocks(self, canvas: FloatArray) -> FloatArray:
        """The measured blocks, (blocks, h * w)."""
        return np.asarray(self._tiled(canvas)[*self.positions.T]).reshape(len(self.positions), -1)

    def from_blocks(self, blocks: FloatArray) -> FloatArray:
        """The transpose of `to_blocks`: a canvas that is zero outside the measured blocks."""
        canvas = np.zeros(self.canvas_shape, blocks.dtype)
        self._tiled(canvas)[*self.positions.T] = blocks.reshape(-1, *self.block)
        return canvas

    def views(self, canvas: FloatArray) -> FloatArray:
        """(channels, h * w): the light that reaches each channel through each pixel of the pattern."""
        if self.footprints is None:
            return self.to_blocks(canvas)
        return self.footprints.fold(canvas.reshape(self.canvas_shape), self.block)

    def forward(self, canvas: FloatArray) -> FloatArray:
        return self.matrix.apply(self.views(canvas))

    def adjoint(self, readings: FloatArray) -> FloatArray:
        views = self.matrix.transpose(readings)
        if self.footprints is None:
            return self.from_blocks(views)
        return self.footprints.unfold(views, self.block, np.zeros(self.canvas_shape, views.dtype))

    def regularised(self, variance: FloatArray, spread: float) -> Ridge:
        """A function of (readings, guess) giving the canvas x that minimises

        sum((readings - forward(x))² / variance) + sum((x - guess)²) / spread².
        """
        return Ridge(self, variance, spread)

    def _tiled(self, canvas: FloatArray) -> FloatArray:
        return canvas.reshape(self.grid[0], self.block[0], self.grid[1], self.block[1]).swapaxes(1, 2)


def _grid(shape: Shape, block: Shape) -> Shape:
    return -(-shape[0] // block[0]), -(-shape[1] // block[1])
