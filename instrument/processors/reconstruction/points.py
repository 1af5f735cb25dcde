"""The readings outrank the prior: a point or a small patch that they show clearly is put back, however unnatural.

The residual is projected back through a matched filter, whose noise is known at every pixel. Where that and the
picture's own contrast add up to a clear peak, the part that the method left out is restored.
"""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from scipy import ndimage
from scipy.special import chdtri

from ...core import BoolArray, FloatArray, Frame, Matrix, Noise, Posterior

_SIDES_PX = (1, 3, 7)
# In standard deviations. Noise alone gives such a peak once in 500 million pixels.
_CLEAR = 6.0
# Of a clear peak, a method may leave out this much, since some of it is noise. More is restored, down to half of this.
_ALLOWED = 1.5
_HIGH_RATE = 0.3
_PROBE_PIXELS = 2**18
# Bands are searched in groups of neighbours. Noise alone gives this many spots in a picture.
_MOST_GROUPS, _MOST_SPOTS, _FALSE_SPOTS = 128, 24, 0.1


def restored(posterior: Posterior, canvas: FloatArray) -> FloatArray:
    statistics = posterior.statistics
    # A coarse sensor has no block sums of its own.
    if (
        not statistics.noise.levels.max() * statistics.features.noise.max() > 0.03
        or posterior.fitted is not posterior.blocks
    ):
        return canvas
    sensing, noise, blocks = posterior.blocks.sensing, statistics.noise, posterior.blocks.sensing.to_blocks(canvas)
    sigma = np.sqrt(noise.levels * statistics.contrast).astype(np.float32)[:, None]
    residual = (posterior.blocks.readings - sensing.matrix.apply(blocks)) / sigma
    if noise.excess is not None:
        residual[noise.excess > 0] = 0
    # At a low rate a point is a wide blur, and only what a method has left out altogether is worth the time.
    least = _ALLOWED if len(statistics.features.noise) > _HIGH_RATE * blocks.shape[1] else _CLEAR - _ALLOWED
    if not len(chosen := np.flatnonzero(np.square(residual) @ (1 / noise.profile) > least**2)):
        return canvas
    matched = _matched_filter(sensing.matrix, noise.profile.tobytes())
    change = matched.missing(residual[chosen], blocks[chosen] / sigma[chosen], least)
    if change is None:
        return canvas
    blocks[chosen] += sigma[chosen] * change
    return sensing.from_blocks(blocks)


def restored_spectra(frame: Frame, canvases: FloatArray, usable: BoolArray) -> None:
    """The same in place, for canvases (bands, h, w): a spot that all the bands show together gets its own spectrum."""
    sensing, bands = frame.sensing, np.flatnonzero(usable)
    if sensing.coarse or not np.isfinite(variance := frame.uncertainty()[bands]).all() or not variance.all():
        return
    sigma, views = np.sqrt(variance.mean(2, keepdims=True)), np.array([sensing.views(canvases[n]) for n in bands])
    predicted = sensing.matrix.apply(views.reshape(-1, views.shape[2])).reshape(variance.shape)
    matched = _matched_filter(sensing.matrix, sensing.matrix.noise(variance[0]).profile.tobytes())
    for channel, shape, amounts in matched.shared((frame.readings[bands] - predicted) / sigma):
        top, left = sensing.positions[channel] * sensing.block
        block = np.s_[top : top + sensing.block[0], left : left + sensing.block[1]]
        for band, amount in zip(bands, amounts * sigma[:, channel, 0], strict=True):
            canvases[band][block] += amount * shape.reshape(sensing.block)


class _MatchedFilter:
    """For readings of unit noise. The patterns' pedestal is damped, or it would drown everything else."""

    def __init__(self, matrix: Matrix, profile: bytes) -> None:
        shape, power = np.frombuffer(profile), matrix.typical_power
        self._matrix = matrix
        self._solver, self._projector = (matrix.solver(Noise(np.array([share * power]), shape)) for share in (2, 0.01))
        count = min(128, -(-_PROBE_PIXELS // (matrix.block[0] * matrix.block[1])))
        probes = self._back(np.random.default_rng(0).standard_normal((count, len(shape))) * np.sqrt(shape))
        variances = [np.mean(_box(probes, side) ** 2, 0) for side in _SIDES_PX]
        # A few probes cannot map it, but they are of large blocks, whose patterns treat all pixels alike.
        self._spreads = [
            np.sqrt(np.maximum(each * (count >= 32), each.mean()) + np.float32(1e-30)) for each in variances
        ]
        """For each side: the standard deviation that noise gives a box's mean, at each pixel of a block."""

    def missing(self, residual: FloatArray, blocks: FloatArray, least: float) -> FloatArray | None:
        """What to add to `blocks` (k, h * w), or None. Blocks with no score above `least` are left as they are."""
        left, total = self._back(residual), None
        pictures = blocks.reshape(left.shape)
        for side, spread in zip(_SIDES_PX, self._spreads, strict=True):
            scores = _box(left, side) / spread
            if not len(some := np.flatnonzero(np.abs(scores).max((1, 2)) > least)):
                continue
            scores, own = scores[some], self._back(self._read(pictures[some] - _box(pictures[some], 3 * side + 2)))
            size = np.abs(whole := scores + _box(own, side) / spread)
            peaks = (size > _CLEAR) & (scores * np.sign(whole) > _ALLOWED)
            if not peaks.any():
                continue
            peaks &= size >= ndimage.maximum_filter(size, (1, 3, 3)) * (0.5 if side == 1 else 1)
            # Only what the patterns can see of it is added, at the size that fits the readings best.
            change = self._projector(self._read(_box(peaks * scores / spread, side)), rough=True)
            seen = self._matrix.apply(change)
            weighted = self._solver.weights(seen)
            steps = np.vecdot(weighted, residual[some]) / (np.vecdot(weighted, seen) + 1e-30)
            steps *= 1 - _ALLOWED / 2 / np.abs(peaks * scores).max((1, 2)).clip(_ALLOWED)
            total = np.zeros_like(blocks) if total is None else total
            total[some] += steps[:, None] * change
            residual[some] -= steps[:, None] * seen
            left[some] = self._back(residual[some])
        return total

    def shared(self, residual: FloatArray) -> Iterator[tuple[int, FloatArray, FloatArray]]:
        """For (bands, channels, exposures): each spot's channel, its shape, and its amount in each band."""
        starts = np.unique(np.linspace(0, len(residual), _MOST_GROUPS, endpoint=False).astype(int))
        sizes = np.sqrt(np.diff(starts, append=len(residual)), dtype=np.float32)[:, None]
        groups = np.add.reduceat(residual, starts) / sizes[..., None]
        left = self._back(groups.reshape(-1, residual.shape[2])).reshape(*groups.shape[:2], *self._matrix.block)
        scores = np.array([_box(left, side) / spread for side, spread in zip(_SIDES_PX, self._spreads, strict=True)])
        powers, least = (
            np.einsum("sb...,sb...->s...", scores, scores),
            chdtri(len(starts), _FALSE_SPOTS / scores[:, 0].size),
        )
        for _ in range(_MOST_SPOTS):
            scale, channel, *place = np.unravel_index(powers.argmax(), powers.shape)
            if powers[scale, channel, *place] < least:
                return
            point = np.zeros((1, *self._matrix.block), np.float32)
            point[0, *place] = 1
            shape = self._projector(self._read(_box(point, _SIDES_PX[scale])), rough=True)
            weighted = self._solver.weights(seen := self._matrix.apply(shape))[0]
            amounts = residual[:, channel] @ weighted / (weighted @ seen[0] + 1e-30)
            residual[:, channel] -= np.outer(amounts, seen)
            by_group, back = (np.add.reduceat(amounts, starts)[:, None] / sizes)[..., None], self._back(seen)
            for own, side, spread in zip(scores[:, :, channel], _SIDES_PX, self._spreads, strict=True):
                own -= by_group * (_box(back, side) / spread)
            powers[:, channel] = np.square(scores[:, :, channel]).sum(1)
            yield int(channel), shape, amounts

    def _read(self, pictures: FloatArray) -> FloatArray:
        return self._matrix.apply(pictures.reshape(len(pictures), -1))

    def _back(self, readings: FloatArray) -> FloatArray:
        return self._solver(readings.astype(np.float32), rough=True).reshape(-1, *self._matrix.block)


_matched_filter = lru_cache(maxsize=4)(_MatchedFilter)


def _box(pictures: FloatArray, side: int) -> FloatArray:
    """The mean over a box around each pixel of (k, h, w)."""
    return (
        pictures
        if side == 1
        else _averager(pictures.shape[-2], side) @ pictures @ _averager(pictures.shape[-1], side).T
    )


@lru_cache(maxsize=16)
def _averager(length: int, side: int) -> FloatArray:
    return np.asarray(ndimage.uniform_filter1d(np.eye(length, dtype=np.float32), side, 0))
