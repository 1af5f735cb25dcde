"""The linear estimate: the posterior mean of the scene under the natural-picture prior. It needs no training.

For x ~ N(μ, C) and y = A x + noise of covariance N, it is μ + C Aᵀ (A C Aᵀ + N)⁻¹ (y - A μ); see Rasmussen and Williams
(2006), section 2.2. The modules beside this one evaluate that quickly for each form of A.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from ....drivers.arrays import FloatArray
from ..frame import Frame
from ..matrices import DenseMatrix
from . import coarse, neighbours, overlap
from .statistics import Statistics

# One block is solved exactly with any outliers, and this few hardly change what its patterns see.
_FEW_EXPOSURES = 0.02

__all__ = ["Posterior", "Statistics", "completed"]


def completed(frame: Frame) -> Frame:
    """For processors that weight all of a channel's readings alike: each outlier is replaced by its likeliest value.

    The frame has no bands. Channels that are not `trusted` stay as they are.
    """
    if frame.variance.max() <= frame.variance.min() * 2 or frame.sensing.matrix.noise(frame.variance).excess is None:
        return frame
    statistics, trusted = Statistics(frame.sensing.matrix, frame.readings, frame.variance), frame.trusted[:, None]
    readings = np.where(trusted, statistics.readings, frame.readings)
    return replace(frame, readings=readings, variance=np.where(trusted, statistics.usual_variance, np.inf))


def _without_useless_exposures(frame: Frame) -> Frame:
    """Those that are missing or drowned in every channel. The rest get their own factorisation, which takes longer.

    It lets neighbouring blocks, and methods that are told what the patterns see, know what was never measured.
    """
    least = frame.variance.min(0)
    bad = np.isinf(least) | (least > 10 * np.partition(least, len(least) // 4)[len(least) // 4])
    if not bad.any() or bad.all() or (frame.sensing.channels == 1 and bad.mean() < _FEW_EXPOSURES):
        return frame
    usable = np.isfinite(frame.variance) & ~bad
    bad &= least > np.var(frame.readings[usable])
    return frame.select(~bad) if bad.any() and frame.sensing.matrix.energies[~bad].any() else frame


class Posterior:
    """Of one frame with no bands. Each part is worked out when it is first asked for."""

    def __init__(self, frame: Frame) -> None:
        frame = _without_useless_exposures(frame)
        self.frame, self._sensing, self._variance = frame, frame.sensing, frame.uncertainty()

    @cached_property
    def canvas(self) -> FloatArray:
        """The posterior mean."""
        if self._sensing.coarse:
            return coarse.estimate(self._sensing, self.frame.readings, self._variance)
        return self._solved[1]

    @cached_property
    def blocks(self) -> Frame:
        """The frame as ideal block sums would have read it, for processors that work block by block.

        No reading is NaN. From a coarse sensor this loses detail, because its pixels know more than such sums do.
        """
        sensing, ideal, variance = self._sensing, self._sensing.without_overlap, self.frame.variance
        if sensing.footprints is None:
            return replace(self.frame, readings=self._masked_readings)
        if not sensing.coarse:
            readings = self._masked_readings + (self._solved[0] - self._own_statistics.readings)
            return replace(self.frame, sensing=ideal, readings=readings)
        # Each pixel's variance goes to the blocks that it sees, in proportion.
        shares, noise = sensing.footprints.spread(sensing.canvas_shape), sensing.matrix.noise(variance)
        density = (shares.T @ (noise.levels / shares.sum(1))).reshape(sensing.canvas_shape)
        variance = np.outer(ideal.to_blocks(density).sum(1), noise.profile)
        return replace(self.frame, sensing=ideal, readings=ideal.forward(self.canvas), variance=variance)

    @property
    def fitted(self) -> Frame:
        """What a picture must agree with: `blocks`, unless the frame itself says more."""
        return self.frame if self._sensing.coarse else self.blocks

    @cached_property
    def statistics(self) -> Statistics:
        """Of `blocks`."""
        if self._sensing.footprints is None:
            return self._own_statistics
        return Statistics(self._sensing.matrix, self.blocks.readings, self.blocks.uncertainty())

    @cached_property
    def _masked_readings(self) -> FloatArray:
        if np.isfinite(self._variance.max()):
            return self.frame.readings
        return np.where(np.isfinite(self._variance), self.frame.readings, self._own_statistics.readings)

    @cached_property
    def _own_statistics(self) -> Statistics:
        return Statistics(self._sensing.matrix, self.frame.readings, self._variance)

    @cached_property
    def _solved(self) -> tuple[FloatArray, FloatArray]:
        """Ideal block sums, and their canvas."""
        ideal, statistics = self._sensing.without_overlap, self._own_statistics
        if isinstance(ideal.matrix, DenseMatrix) and len(ideal.positions) > 1:
            readings, solve = statistics.readings, neighbours.solver(ideal, statistics)
        else:
            readings, solve = self._masked_readings, ideal.matrix.solver(statistics.noise, natural=True)
        level = np.float32(statistics.level)
        blocks = solve(readings - level * ideal.flat_response.astype(np.float32))
        blocks += level
        canvas = ideal.from_blocks(blocks)
        if self._sensing.footprints is None:
            return statistics.readings, canvas
        variance = statistics.usual_variance
        change, canvas = overlap.separate(self._sensing, canvas, variance, lambda rows: ideal.from_blocks(solve(rows)))
        return statistics.readings + change, canvas
