"""The camera as a linear map."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...drivers.arrays import BoolArray, FloatArray, IntArray, Shape
from .content import Content
from .footprints import Footprints
from .limits import MAX_FRAME_READINGS, MAX_PICTURE_PIXELS, check_limit
from .matrices import Matrix
from .ridge import Ridge

# Of a typical eigenvalue of A Aᵀ.
_UNDAMPED, _DAMPED = 1e-8, 2e-4
_LEAST_LIGHT = 0.03


@dataclass(frozen=True, eq=False)
class Sensing(Content):
    """The linear map from a scene to its readings: the measurement matrix, where the blocks lie, and any PSF.

    It works on the canvas, which is the picture padded at the bottom and right to whole blocks. Every block shows the
    same patterns. `footprints` holds what each channel of a camera sees of the mirrors. A `Sensing` cannot change, and
    two with the same content are equal.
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
    flat_field: FloatArray | None = None
    """Shaped as the picture: the light on each pixel, if it is uneven. The canvas is the scene times this."""

    def __post_init__(self) -> None:
        _check_size(self.shape)
        size = self.channels * self.exposures
        check_limit("The number of readings in a frame", size, MAX_FRAME_READINGS, "Use fewer patterns or blocks.")
        vars(self)["positions"] = np.array(self.positions)
        super().__post_init__()

    def parts(self) -> dict[str, Any]:
        return self.matrix.parts() | (self.footprints.parts() if self.footprints else {}) | self._own_parts()

    @classmethod
    def from_parts(cls, parts: Mapping[str, Any]) -> "Sensing":
        """The reverse of `parts`. Raises ValueError if they do not fit together."""
        (height, width), (top, left), places = map(int, parts["shape"]), map(int, parts["origin"]), parts["positions"]
        footprints = None
        if "footprints" in parts:
            footprints = Footprints(parts["footprints"], parts["corners"], bool(parts["per_pixel"]))
        error, scale = float(parts["model_error"]), int(parts["mirrors_per_pixel"])
        sensing = cls(
            Matrix.from_parts(parts),
            (height, width),
            places,
            footprints,
            error,
            (top, left),
            scale,
            parts.get("flat_field"),
        )
        if sensing.flat_field is not None and sensing.flat_field.shape != sensing.shape:
            raise ValueError("its flat field does not fit its picture")
        if np.any((places < 0) | (places >= sensing.grid)) or len(np.unique(places, axis=0)) < len(places):
            raise ValueError("its blocks lie outside the picture, or on each other")
        return sensing

    @classmethod
    def ideal(cls, matrix: Matrix, shape: Shape) -> "Sensing":
        """Exactly y = phi x on every block of a picture, with blocks in row order."""
        _check_size(shape)
        return cls(matrix, shape, np.argwhere(np.ones(_grid(shape, matrix.block), bool)))

    @property
    def block(self) -> Shape:
        """The height and width of a block, in pattern pixels."""
        return self.matrix.block

    @property
    def grid(self) -> Shape:
        """Blocks down and across."""
        return _grid(self.shape, self.block)

    @property
    def canvas_shape(self) -> Shape:
        """The picture's height and width, rounded up to whole blocks."""
        return self.grid[0] * self.block[0], self.grid[1] * self.block[1]

    @property
    def channels(self) -> int:
        """The number of readings in each exposure."""
        return len(self.positions) if self.footprints is None else len(self.footprints.weights)

    @property
    def exposures(self) -> int:
        """The number of exposures in a pass, without the references."""
        return len(self.matrix)

    @cached_property
    def measured(self) -> BoolArray:
        """Which pixels of the canvas lie in a measured block."""
        return self.from_blocks(np.ones((len(self.positions), self.block[0] * self.block[1]), np.float32)) > 0

    @property
    def flat_response(self) -> FloatArray:
        """(exposures,): the readings of one ideal block of ones."""
        return self.matrix.flat_response

    @cached_property
    def without_overlap(self) -> "Sensing":
        """The same patterns and blocks, read as ideal block sums."""
        return self if self.footprints is None else replace(self, footprints=None)

    @property
    def coarse(self) -> bool:
        """Whether a channel is one pixel of a sensor that is too coarse to bin, and so belongs to no one block."""
        return self.footprints is not None and self.footprints.per_pixel

    @property
    def bank(self) -> "Sensing":
        """The run's whole set of patterns, of which `select` took these. Otherwise this itself."""
        bank: Sensing = vars(self).get("_bank", self)
        return bank

    @property
    def rows(self) -> IntArray:
        """(exposures,): the row of `bank` that each shows."""
        return np.asarray(vars(self).get("_rows", np.arange(self.exposures)))

    def select(self, exposures: ArrayLike) -> "Sensing":
        """The same camera showing only these of its patterns, in this order."""
        rows = self.rows[np.asarray(exposures)]
        chosen = replace(self, matrix=self.bank.matrix.select(rows))
        vars(chosen).update(_bank=self.bank, _rows=rows)
        return chosen

    def __reduce__(self) -> tuple[Any, ...]:
        return super().__reduce__() if self.bank is self else (Sensing.select, (self.bank, self.rows))

    def seen_by(self, channels: BoolArray) -> BoolArray:
        """Which pixels of the canvas these channels read."""
        if self.footprints is not None and self.coarse:
            weights = self.footprints.spread(self.canvas_shape).T @ channels.astype(np.float32)
            return np.asarray(weights.reshape(self.canvas_shape) > 0.05)
        return self.from_blocks(np.outer(channels * np.float32(1), np.ones(self.block, np.float32))) > 0

    def mean_footprint(self) -> tuple[FloatArray, int]:
        """Of the superpixels, with a block's worth of light, and the margin by which it overhangs on every side."""
        if self.footprints is None:
            return np.ones(self.block), 0
        weights, starts = self.footprints.weights, self.footprints.corners - self.positions * self.block
        margin = int(max(0, -starts.min(), (starts + weights.shape[1:] - self.block).max()))
        total = np.zeros(np.add(self.block, 2 * margin))
        for (top, left), window in zip(starts + margin, weights, strict=True):
            total[top : top + window.shape[0], left : left + window.shape[1]] += window
        return total * (self.block[0] * self.block[1] / total.sum()), margin

    def pad(self, picture: FloatArray) -> FloatArray:
        """From a picture of `shape` to a canvas of `canvas_shape`, by adding zeros at the bottom and right."""
        return np.pad(picture, [(0, full - side) for full, side in zip(self.canvas_shape, self.shape, strict=True)])

    def crop(self, canvas: FloatArray) -> FloatArray:
        """From canvases (..., height, width) to pictures of `shape`."""
        return canvas[..., : self.shape[0], : self.shape[1]]

    def reflectance(self, canvas: FloatArray) -> FloatArray:
        """The picture: cropped, and divided by any flat field. It is 0 where almost no light falls."""
        if self.flat_field is None:
            return self.crop(canvas)
        lit = self.flat_field > _LEAST_LIGHT * self.flat_field.max()
        return np.asarray(self.crop(canvas) / np.where(lit, self.flat_field, np.float32(np.inf)))

    def to_blocks(self, canvas: FloatArray) -> FloatArray:
        """The measured blocks, (blocks, h * w)."""
        return np.asarray(self._tiled(canvas)[*self.positions.T]).reshape(len(self.positions), -1)

    def from_blocks(self, blocks: FloatArray) -> FloatArray:
        """The adjoint of `to_blocks`: a canvas that is zero outside the measured blocks."""
        canvas = np.zeros(self.canvas_shape, blocks.dtype)
        self._tiled(canvas)[*self.positions.T] = blocks.reshape(-1, *self.block)
        return canvas

    def views(self, canvas: FloatArray) -> FloatArray:
        """(channels, h * w): the light that reaches each channel through each pixel of the pattern."""
        if self.footprints is None:
            return self.to_blocks(canvas)
        return self.footprints.fold(canvas.reshape(self.canvas_shape), self.block)

    def forward(self, canvas: FloatArray) -> FloatArray:
        """y = A x: the readings (channels, exposures) that a canvas of `canvas_shape` would give, without noise.

        The canvas is in units of the white card, and one fully lit pattern pixel of white reads 1.
        """
        return self.matrix.apply(self.views(canvas))

    def adjoint(self, readings: FloatArray) -> FloatArray:
        """Aᵀ y: the back projection of readings (channels, exposures), as a canvas of `canvas_shape`."""
        views = self.matrix.adjoint(readings)
        if self.footprints is None:
            return self.from_blocks(views)
        return self.footprints.unfold(views, self.block, np.zeros(self.canvas_shape, views.dtype))

    def regularised(self, variance: FloatArray, spread: float) -> Ridge:
        """A function of (readings, guess) giving the canvas x that minimises

        sum((readings - forward(x))² / variance) + sum((x - guess)²) / spread².

        Each reading has its own variance. Where that is infinite, the reading is left out.
        """
        noise, seen = self.matrix.noise(variance).over(spread**2), np.ones((1, 1))
        if self.footprints is not None:
            seen = (self.footprints.weights**2).sum((1, 2))[:, None] / (self.block[0] * self.block[1])
        solver = self.matrix.solver(noise, seen=seen)
        return Ridge(self.forward, self.adjoint, solver, noise.masked, solver.exact and self.footprints is None)

    def least_squares(self, readings: FloatArray, variance: FloatArray) -> FloatArray:
        """The canvas of least norm among those that fit best. It is linear in the readings.

        Where channels overlap, blur leaves some directions all but unmeasured, and those are damped.
        """
        noise = self.matrix.noise(variance + np.float32(not variance.any()))
        damping = self.matrix.typical_power * (_UNDAMPED if self.footprints is None else _DAMPED)
        if noise.excess is not None:
            # Least squares would still fit a drowned reading exactly, if no other measured the same.
            noise = replace(noise, excess=np.where(noise.excess > 100 * noise.levels[:, None], np.inf, noise.excess))
        noise = noise.over(np.where(noise.levels > 0, noise.levels, 1) / damping)
        if self.footprints is None:
            return self.from_blocks(self.matrix.solver(noise)(noise.masked(readings).astype(np.float64)))
        return self.regularised(noise.variance(), 1.0)(readings, np.zeros(self.canvas_shape, np.float32), 1e-5)

    def _own_parts(self) -> dict[str, Any]:
        names = ("positions", "shape", "model_error", "origin", "mirrors_per_pixel", "flat_field")
        return {name: value for name in names if (value := getattr(self, name)) is not None}

    def _digested(self) -> dict[str, Any]:
        footprints = self.footprints.digest if self.footprints else b""
        return {"others": (self.matrix.digest + footprints).hex(), **self._own_parts()}

    def _tiled(self, canvas: FloatArray) -> FloatArray:
        return canvas.reshape(self.grid[0], self.block[0], self.grid[1], self.block[1]).swapaxes(1, 2)


def _check_size(shape: Shape) -> None:
    check_limit("The number of pixels", shape[0] * shape[1], MAX_PICTURE_PIXELS, "Use a smaller picture.")


def _grid(shape: Shape, block: Shape) -> Shape:
    return -(-shape[0] // block[0]), -(-shape[1] // block[1])
