"""A stretch of readings with no cut in it, and what they say of the scene at any instant."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import cv2
import numpy as np

from ....drivers.arrays import BoolArray, FloatArray, IntArray
from ..assessment.motion import as_still
from ..linear.overlap import extended
from ..sensing import Sensing
from ..solvers import Features

DISTANCES_PX = np.append(0, 24 / 3.5 ** np.arange(6, -1, -1))
"""How far the scene may move, in a time that each kind of shot chooses."""
SHIFTS = np.array([2, 0, -2])
"""The three hypotheses, as places in that list from the likeliest speed: faster, the likeliest, and slower."""


_CROSSTALK_ROUNDS = 2


class Series(NamedTuple):
    """Readings of one band, each with its own time."""

    rows: IntArray
    times_s: FloatArray
    values: FloatArray
    """(channels, n)"""
    variance: FloatArray

    @classmethod
    def joined(cls, parts: Sequence["Series"]) -> "Series":
        return cls(*(np.concatenate(arrays, -1) for arrays in zip(*parts, strict=True)))

    def select(self, which: BoolArray | IntArray) -> "Series":
        return Series._make(array[..., which] for array in self)


class Snapshot(NamedTuple):
    """A quick, soft picture of one instant."""

    canvas: FloatArray
    detail_px: float
    """The side of the square that one reading stands for."""
    moving: BoolArray | None = None
    """(channels,): where the scene may be moving, if that is known. Elsewhere, changes are the patterns' own."""


class Forecast(NamedTuple):
    """Of new readings from the earlier ones. Each is (channels, n), in units in which their errors are alike."""

    errors: FloatArray
    detail: FloatArray
    """What was expected, beyond the `pedestal` that the scene's brightness gives."""
    pedestal: FloatArray


@dataclass(eq=False)
class Estimate(ABC):
    """The posterior of one band at one instant, under each of the three hypotheses."""

    most_boost: ClassVar[float] = 2.0
    """How far `still` may undo the shrinking of a feature, which the next method will shrink again."""

    sensing: Sensing
    features: Features
    level: FloatArray
    """(channels,): the brightness that the prior assumes."""
    known: FloatArray
    """(3, channels): the number of features that the readings are worth."""

    @abstractmethod
    def changes(self, views: FloatArray) -> FloatArray:
        """(3, channels, k): the features of what the readings add to `views` (channels, h * w), taken as still."""

    @abstractmethod
    def adjoint(self, corrections: FloatArray) -> FloatArray:
        """Of the part of `corrections` that depends on the picture, in blocks. It is for training."""

    def corrections(self, canvas: FloatArray) -> FloatArray:
        """(3, height, width): the same, from and as canvases."""
        changes = self.changes(self.sensing.views(extended(self.sensing, canvas.copy())))
        blocks = self.features.blocks(changes.reshape(-1, changes.shape[2]))
        return np.array(list(map(self.sensing.from_blocks, np.split(blocks, 3))), np.float32)

    def canvas(self) -> FloatArray:
        """The posterior mean at the likeliest speed, of each block by itself."""
        sensing, level = self.sensing, self.level[:, None]
        canvas = sensing.from_blocks(self.features.blocks(self._mean()) + level)
        for _ in range(_CROSSTALK_ROUNDS * (sensing.footprints is not None)):
            crosstalk = sensing.views(extended(sensing, canvas)) - sensing.to_blocks(canvas)
            canvas = sensing.from_blocks(self.features.blocks(self._mean(crosstalk)) + level)
        return canvas

    def snapshot(self, period_s: float, move_px: float) -> Snapshot:
        """For pictures that lie this far apart, of a scene that moves about this far from one to the next."""
        detail_px = float(np.sqrt(max(1, np.prod(self.sensing.block) / (1 + self.known[1].mean()))))
        # The blur takes out the edges of the patterns.
        return Snapshot(cv2.GaussianBlur(self.canvas(), (0, 0), detail_px / 3), detail_px)

    def still(self) -> tuple[FloatArray, FloatArray]:
        """Readings of the whole bank, and their variance, with which a still scene would say as much."""
        spreads = self.features.noise**-0.5
        mean, noise = as_still(self._mean() * spreads, self.known[1], spreads**2, 0.0, self.most_boost)
        readings = self.sensing.matrix.apply(self.features.blocks(mean / spreads) + self.level[:, None])
        return readings, np.broadcast_to(noise[:, None], readings.shape)

    def _mean(self, crosstalk: FloatArray | None = None) -> FloatArray:
        views = np.repeat(self.level[:, None], np.prod(self.sensing.block), 1)
        return np.asarray(self.changes(views if crosstalk is None else views + crosstalk)[1])


class Shot(ABC):
    """It takes one frame's readings at a time, and forgets those that no later instant needs."""

    lead: int
    """The number of frames beyond an instant that its estimate would like to see."""

    @abstractmethod
    def forecast(self, series: Series) -> Forecast: ...

    @abstractmethod
    def add(self, series: Series) -> None: ...

    @abstractmethod
    def at(self, times_s: Sequence[float]) -> list[Estimate]:
        """Times must never go back."""
