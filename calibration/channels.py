"""From detector frames to the readings of channels, for one placement of blocks and one exposure."""

from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

from ..drivers import Placement
from ..drivers.arrays import BoolArray, FloatArray, IntArray, Pixels, Shape
from .halo import scattered


@dataclass(frozen=True, eq=False)
class Halo:
    """Where the channels sit on a grid, for taking scattered light back out of their readings."""

    halos: FloatArray
    """(k, 2): shares of the light, and widths in cells of the grid."""
    grid: Shape
    cells: IntArray
    """(channels, 2)"""
    light: FloatArray
    """(channels,): the light on a channel's cell for a reading of 1."""

    def removed(self, readings: FloatArray) -> FloatArray:
        """`readings` is (exposures, channels)."""
        grids = np.zeros((len(readings), *self.grid), np.float32)
        grids[:, *self.cells.T] = readings * self.light
        return np.asarray(readings - scattered(grids, self.halos)[:, *self.cells.T] / self.light)


@dataclass(frozen=True, eq=False)
class Channels:
    """A channel's reading is in pattern pixels of white: a block of the white card, all on, reads its pixel count."""

    placement: Placement
    positions: IntArray
    """(blocks, 2): the row and column of each block that is measured."""
    weights: sparse.csr_array
    """(channels, detector pixels)"""
    full_scale: float
    offset: FloatArray
    """(channels,): the reading of a dark frame, less any charge that adds shot noise."""
    read_variance: FloatArray
    shot_gain: FloatArray
    """(channels,): variance per unit of reading above `offset`."""
    curvature: FloatArray | float = 0.0
    model_error: float = 0.0
    """As a share of a channel's mean reading."""
    footprints: FloatArray | None = None
    """(channels, size, size): each pattern pixel's weight in a channel. None for ideal block sums."""
    corners: IntArray | None = None
    """(channels, 2): the pattern pixel at which each footprint starts."""
    per_pixel: bool = False
    halo: Halo | None = None
    flat_field: FloatArray | None = None
    """For a photodiode: the light on each pattern pixel, with a mean of 1. None if it is even."""
    _users: sparse.csc_array = field(init=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_users", self.weights.tocsc())

    def bin(self, frames: Pixels) -> tuple[FloatArray, BoolArray]:
        """Frames (k, height, width) as (k, channels) values, and which of those hold a saturated pixel."""
        pixels = frames.reshape(len(frames), -1)
        if self.footprints is None and self.weights.shape[0] == pixels.shape[1]:
            return (pixels * self.weights.data).astype(np.float32), pixels >= self.full_scale
        values = np.empty((len(frames), self.weights.shape[0]), np.float32)
        saturated = np.zeros(values.shape, bool)
        # In the frames' own type, since a comparison with a float would convert every pixel.
        limit = self.full_scale if frames.dtype.kind == "f" else int(np.ceil(self.full_scale))
        for number, frame in enumerate(pixels):
            values[number] = self.weights @ frame.astype(np.float32)
            full = np.flatnonzero(frame >= limit)
            # Hot pixels are full in every frame, and no channel uses them.
            if (self._users.indptr[full] < self._users.indptr[full + 1]).any():
                saturated[number, self._users[:, full].indices] = True
        return values, saturated

    def signal(self, values: FloatArray, all_off: FloatArray) -> FloatArray:
        """The light that the patterns let through, from binned `values` (k, channels) and the all-off ones."""
        signal = self.linear(values) - self.linear(all_off).mean(0)
        return signal if self.halo is None else self.halo.removed(signal)

    def variance(self, values: FloatArray) -> FloatArray:
        # Read noise can push a dark reading below zero, but its photon count cannot be.
        return np.asarray(self.read_variance + self.shot_gain * np.maximum(values - self.offset, 0), np.float32)

    def linear(self, values: FloatArray) -> FloatArray:
        """In proportion to the light."""
        light = values - self.offset.astype(np.float32)
        return light + np.asarray(self.curvature, np.float32) * light**2 if np.any(self.curvature) else light
