"""The readings outrank the prior: a point or a small patch that they show clearly is put back, however unnatural.

The residual is projected back through a matched filter, whose noise is known at every pixel. Where that and the
picture's own contrast add up to a clear peak, the part that the method left out is restored.
"""

from functools import lru_cache

import cv2
import numpy as np

from ...core import FloatArray, Matrix, Noise, Posterior
from ...core.solvers import BlockSolver

_SIDES_PX = (1, 3, 7)
# In standard deviations. Noise alone gives such a peak once in 500 million pixels.
_CLEAR = 6.0
# Of a clear peak, a method may leave out this much, since some of it is noise. More is restored, down to half of this.
_ALLOWED = 1.5
_PROBE_PIXELS = 2**18


def restored(posterior: Posterior, canvas: FloatArray) -> FloatArray:
    statistics = posterior.statistics
    # With clean readings every method fits them all, and a coarse sensor has no block sums of its own.
    if statistics.gains.min() > 0.97 or posterior.fitted is not posterior.blocks:
        return canvas
    sensing, variance = posterior.blocks.sensing, statistics.usual_variance
    matched, sigma = (
        _matched_filter(sensing.matrix, statistics.noise.profile.tobytes()),
        np.sqrt(variance.mean(1, keepdims=True)),
    )

    def back(readings: FloatArray) -> FloatArray:
        return sensing.from_blocks(matched.solver((readings / sigma).astype(np.float32), rough=True))

    residual = np.where(
        variance * 2.5 < posterior.blocks.variance, 0, posterior.blocks.readings - sensing.forward(canvas)
    )
    left = back(residual)
    for side, spread in zip(_SIDES_PX, matched.spreads, strict=True):
        spread = np.tile(spread, sensing.grid)
        # The picture's own contrast is looked at only if it could matter.
        if np.abs(scores := _box(left, side) / spread).max() < _ALLOWED:
            continue
        contrast = back(sensing.forward(canvas - _box(canvas, 3 * side + 2)))
        total = scores + _box(contrast, side) / spread
        size = np.abs(total)
        peaks = (
            (size > _CLEAR)
            & (scores * np.sign(total) > _ALLOWED)
            & (size >= cv2.dilate(size, np.ones((3, 3), np.uint8)) * (0.5 if side == 1 else 1))
        )
        if not peaks.any():
            continue
        noise = sensing.from_blocks(np.repeat(sigma.astype(np.float32), matched.spreads[0].size, 1))
        wanted = _box(np.where(peaks, noise * scores / spread, 0).astype(np.float32), side)
        # Only what the patterns can see of it is added, at the size that fits the readings best.
        change = sensing.from_blocks(matched.projector(sensing.forward(wanted), rough=True))
        seen = sensing.forward(change)
        weighted = matched.solver.weights((seen / sigma).astype(np.float32)) / sigma
        step = np.vdot(weighted, residual) / (np.vdot(weighted, seen) or np.inf)
        step *= 1 - _ALLOWED / 2 / np.abs(scores[peaks]).max()
        canvas, residual = canvas + np.float32(step) * change, residual - step * seen
        left = back(residual)
    return canvas


class _MatchedFilter:
    """For readings of unit noise. The patterns' pedestal is damped, or it would drown everything else."""

    def __init__(self, matrix: Matrix, profile: bytes) -> None:
        shape, power = np.frombuffer(profile), matrix.typical_power
        self.solver: BlockSolver = matrix.solver(Noise(np.array([2 * power]), shape))
        self.projector: BlockSolver = matrix.solver(Noise(np.array([0.01 * power]), shape))
        count = min(128, -(-_PROBE_PIXELS // (matrix.block[0] * matrix.block[1])))
        noise = np.random.default_rng(0).standard_normal((count, len(shape))) * np.sqrt(shape)
        probes = self.solver(noise.astype(np.float32), rough=True).reshape(-1, *matrix.block)
        variances = [np.mean([_box(probe, side) ** 2 for probe in probes], 0) for side in _SIDES_PX]
        # A few probes cannot map it, but they are of large blocks, whose patterns treat all pixels alike.
        self.spreads = [
            np.sqrt(np.maximum(each * (count >= 32), each.mean()) + np.float32(1e-30)) for each in variances
        ]
        """For each side: the standard deviation that noise gives a box's mean, at each pixel of a block."""


_matched_filter = lru_cache(maxsize=4)(_MatchedFilter)


def _box(picture: FloatArray, side: int) -> FloatArray:
    """Its mean over a box."""
    return picture if side == 1 else np.asarray(cv2.blur(picture, (side, side), borderType=cv2.BORDER_REFLECT))
