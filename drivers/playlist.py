"""Patterns on their way to a modulator: small tiles and their placement, made into mirror images on demand."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from .arrays import ByteArray, FloatArray, Pixels, Shape
from .errors import SettingsError

ALL_ON = -1
ALL_OFF = -2


@dataclass(frozen=True)
class Placement:
    """A tile is enlarged to `scale` mirrors per pixel and repeated from `origin`. All other mirrors are off."""

    tile_shape: Shape
    origin: Shape = (0, 0)
    repeats: Shape = (1, 1)
    scale: int = 1
    clip: Shape | None = None
    """The modulator's shape, if the last tiles hang over its edge."""

    @property
    def area(self) -> tuple[slice, slice]:
        """The mirrors that the tiles cover."""
        rows, cols = (
            slice(start, min(start + side * count * self.scale, edge))
            for start, side, count, edge in zip(
                self.origin, self.tile_shape, self.repeats, self.clip or (2**31, 2**31), strict=True
            )
        )
        return rows, cols

    def check_fits(self, shape: Shape) -> None:
        """Raise `SettingsError` unless the patterns lie within a modulator of this shape."""
        rows, cols = self.area
        if min(self.origin) < 0 or rows.stop > shape[0] or cols.stop > shape[1]:
            raise SettingsError(
                f"The patterns need {rows.stop - rows.start}x{cols.stop - cols.start} mirrors, which do not fit on a "
                f"modulator of {shape[0]}x{shape[1]}. Use a smaller block or fewer mirrors per pixel."
            )

    def expand(self, tile: ByteArray) -> ByteArray:
        """The mirrors of `area`."""
        if self.scale > 1:
            tile = tile.repeat(self.scale, 0).repeat(self.scale, 1)
        rows, cols = self.area
        return np.tile(tile, self.repeats)[: rows.stop - rows.start, : cols.stop - cols.start]


@dataclass(frozen=True, eq=False)
class Playlist:
    """A list of `count` patterns, which are made when needed, and their `placement` on the mirrors."""

    count: int
    source: Callable[[int], ByteArray]
    """The tile at each index. Drivers call `tile` or `render`."""
    placement: Placement
    bits: int = 8
    """1 or 8. Either way, 0 is off and 255 is on."""

    @classmethod
    def of(cls, images: Sequence[ByteArray], bits: int = 8) -> "Playlist":
        """Whole mirror images."""
        height, width = np.shape(images[0])
        return cls(len(images), images.__getitem__, Placement((height, width)), bits)

    @classmethod
    def still(cls, mirrors: ByteArray) -> "Playlist":
        """One image to hold, in one bit if it has no greys: a DMD shows that steadily, and greys by flickering."""
        tile = cls.of([mirrors]).tile(0)
        return cls.of([tile], 8 if np.any((tile > 0) & (tile < 255)) else 1)

    def __len__(self) -> int:
        return self.count

    def tile(self, index: int) -> ByteArray:
        """C-ordered uint8, whatever the source gave: booleans become 0 and 255."""
        if index < 0:
            return np.full(self.placement.tile_shape, 255 if index == ALL_ON else 0, np.uint8)
        tile = np.asarray(self.source(index))
        if tile.shape != self.placement.tile_shape or tile.dtype not in (np.uint8, np.bool_):
            raise SettingsError(
                f"Pattern {index} is {tile.dtype} of shape {tile.shape}, but must be uint8 or boolean of shape "
                f"{self.placement.tile_shape}."
            )
        if self.bits == 1 or tile.dtype == np.bool_:
            tile = (tile != 0).view(np.uint8) * np.uint8(255)
        return np.ascontiguousarray(tile)

    def render(self, index: int, shape: Shape) -> ByteArray:
        """One whole mirror image, for a modulator of `shape`."""
        self.placement.check_fits(shape)
        mirrors = np.zeros(shape, np.uint8)
        mirrors[self.placement.area] = self.placement.expand(self.tile(index))
        return mirrors

    def bit_planes(self) -> "Playlist":
        """Each pattern as eight binary ones, the least significant first."""
        return Playlist(
            8 * len(self), lambda index: self.tile(index // 8) & np.uint8(1 << index % 8), self.placement, 1
        )

    def select(self, indices: Sequence[int]) -> "Playlist":
        """The patterns at `indices`, which may include `ALL_ON` and `ALL_OFF`."""
        return replace(self, count=len(indices), source=lambda index: self.tile(indices[index]))


def from_bit_planes(values: Pixels, power: int = 1) -> FloatArray:
    """(8 k, ...) readings of `bit_planes`, as the k of the grey patterns. Their variances need a `power` of 2."""
    weights = (2 ** np.arange(8) / 255).astype(np.float32) ** power
    return np.tensordot(weights, values.reshape(-1, 8, *values.shape[1:]), (0, 1))
