"""What the eight blocks around a block say about it.

They speak only of their shared edge or corner, so each one's features are cut down to a short summary.
"""

from functools import lru_cache

import numpy as np
from scipy.linalg import block_diag, eigh

from .... import prior
from ....arrays import FloatArray, Shape
from ....sensing import DenseMatrix
from .spectrum import Spectrum, spectrum

LEVEL_STEP = 4.0
"""Solves are cached at noise levels that are powers of this."""
_EDGE_SUMMARY, _CORNER_SUMMARY = 28, 6


class Neighbourhood:
    def __init__(self, matrix: DenseMatrix, profile: bytes, offsets: tuple[Shape, ...]) -> None:
        """`offsets` are the neighbours' places, in blocks."""
        features, block = spectrum(matrix, profile), matrix.block
        self.to_features = features.to_features.astype(np.float32)
        self.noise = features.noise.astype(np.float32)
        self.flat = features.flat.astype(np.float32)
        mixes = [_summary(features, block, offset) for offset in offsets]
        patterns = [mix.T @ features.patterns for mix in mixes]
        self.owner = np.repeat(np.arange(len(offsets)), [len(rows) for rows in patterns]).astype(int)
        """The neighbour that each summary value comes from."""
        self.to_summaries = np.concatenate([np.zeros((len(self.noise), 0)), *mixes], 1, dtype=np.float32)

        def with_pixels(place: Shape) -> FloatArray:
            """The covariance of every summary with the pixels of the block at `place`."""
            apart = [(row - place[0], col - place[1]) for row, col in offsets]
            parts = (_covariance(rows, block, offset) for rows, offset in zip(patterns, apart, strict=True))
            return np.concatenate([features.patterns[:0], *parts])

        to_middle = with_pixels((0, 0))
        self.to_pixels = np.concatenate([_covariance(features.patterns, block, (0, 0)), to_middle], dtype=np.float32)
        self._coupling = features.patterns @ to_middle.T
        self.coupling = self._coupling.astype(np.float32)
        """(features, summaries): their covariance."""
        joint = (rows @ with_pixels(place).T for rows, place in zip(patterns, offsets, strict=True))
        self._joint = np.concatenate([self._coupling[:0], *joint])
        self._joint_noise = block_diag(self._joint[:0, :0], *(mix.T * features.noise @ mix for mix in mixes))
        self._surprise = lru_cache(maxsize=32)(self._conditional_covariance)
        self.inverse = lru_cache(maxsize=2048)(self._invert)

    def _conditional_covariance(self, step: int) -> FloatArray:
        """Of the summaries, given the middle block's own features."""
        level = LEVEL_STEP**step
        known = self._coupling.T / (1 + level * self.noise.astype(float)) @ self._coupling
        return np.asarray(self._joint + level * self._joint_noise - known)

    def _invert(self, step: int, present: int) -> FloatArray:
        """`present` has a bit for each neighbour that was measured."""
        used = np.ix_(*[np.flatnonzero(present >> self.owner & 1)] * 2)
        inverse = np.zeros(self._joint.shape, np.float32)
        inverse[used] = np.linalg.inv(self._surprise(step)[used])
        return inverse


def _summary(features: Spectrum, block: Shape, offset: Shape) -> FloatArray:
    """(features, k): the mixes of a neighbour's features that add most to the middle block, at any noise level."""
    rank = len(features.noise)
    size = _CORNER_SUMMARY if all(offset) else _EDGE_SUMMARY
    if rank <= size:
        return np.eye(rank)
    with_pixels = _covariance(features.patterns, block, offset)
    coupling, own = with_pixels @ features.patterns.T, _own_covariance(features, block)
    worth = np.zeros((rank, rank))
    for level in (0, *1 / features.noise[[rank // 2, rank // 6, rank // 20]]):
        trust = 1 / (1 + level * features.noise)
        news = trust[:, None] * (with_pixels - coupling * trust @ own)
        worth += news @ news.T / np.sum(news**2)
    return np.asarray(eigh(worth, subset_by_index=(rank - size, rank - 1))[1])


@lru_cache(maxsize=1)
def _own_covariance(features: Spectrum, block: Shape) -> FloatArray:
    return _covariance(features.patterns, block, (0, 0))


def _covariance(patterns: FloatArray, block: Shape, offset: Shape) -> FloatArray:
    """Of the readings of `patterns` on the block at `offset`, with each pixel of the block at the origin."""
    return prior.apply(patterns.reshape(-1, *block), offset).reshape(len(patterns), -1)
