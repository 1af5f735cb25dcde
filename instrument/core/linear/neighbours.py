"""Many blocks through a stored matrix: each is estimated from its own readings and those of the eight around it.

This is a Kalman update in two steps. The block's own features f, whose covariance is diagonal, come first. Then comes
the innovation of the neighbours' summaries s, which is s - E[s | f]. A neighbour says little except about the shared
edge or corner, so its summary is a few mixes of its features.
"""

from functools import lru_cache

import numpy as np
from scipy.linalg import block_diag, eigh

from ....drivers.arrays import FloatArray, IntArray, Shape
from .. import prior
from ..caches import cached_by_size
from ..matrices import DenseMatrix
from ..sensing import Sensing
from ..solvers import Operator
from ..whitening import Whitening
from .statistics import Statistics

# Solves are cached at noise levels that are powers of this.
_LEVEL_STEP = 4.0
_EDGE_SUMMARY, _CORNER_SUMMARY = 28, 6
_NEIGHBOUR_SETS = 2**8


def solver(sensing: Sensing, statistics: Statistics) -> Operator:
    """From readings of the usual noise, less those of the scene's level, to blocks (blocks, h * w)."""
    noise = statistics.noise
    model, gather, present = _layout(sensing, noise.profile.tobytes())
    ratios = np.maximum(noise.levels, 1e-10 / model.noise[0] / len(model.noise))
    steps = np.rint(np.log(ratios) / np.log(_LEVEL_STEP)).astype(int)
    keys = steps * _NEIGHBOUR_SETS + present
    order = np.argsort(keys, kind="stable")
    kinds, starts = np.unique(keys[order], return_index=True)
    groups = [
        (slice(start, end), model.inverse(*divmod(kind, _NEIGHBOUR_SETS)))
        for kind, start, end in zip(kinds.tolist(), starts, [*starts[1:], len(keys)], strict=True)
    ]
    gains = 1 / (1 + np.outer(_LEVEL_STEP ** steps[order], model.noise).astype(np.float32))
    gather, restore = gather[order], np.argsort(order)

    def solve(residual: FloatArray) -> FloatArray:
        features = np.zeros((len(residual) + 1, len(model.noise)), np.float32)
        features[:-1] = residual @ model.to_features
        alone = features[order] * gains
        innovation = (features @ model.to_summaries).take(gather) - alone @ model.coupling
        for members, inverse in groups:
            innovation[members] = innovation[members] @ inverse
        weights = np.concatenate([alone - (innovation @ model.coupling.T) * gains, innovation], 1)
        return np.asarray(weights[restore] @ model.to_pixels)

    return solve


class _Neighbourhood:
    def __init__(self, matrix: DenseMatrix, profile: bytes, offsets: tuple[Shape, ...]) -> None:
        """`offsets` are the neighbours' places, in blocks."""
        features, block = matrix.features(np.frombuffer(profile)), matrix.block
        self.to_features = features.single[0]
        self.noise = features.noise.astype(np.float32)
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
        self.to_pixels = np.concatenate([features.pictures, to_middle], dtype=np.float32)
        self._coupling = features.patterns @ to_middle.T
        self.coupling = self._coupling.astype(np.float32)
        """(features, summaries): their covariance."""
        joint = (rows @ with_pixels(place).T for rows, place in zip(patterns, offsets, strict=True))
        self._joint = np.concatenate([self._coupling[:0], *joint])
        self._joint_noise = block_diag(self._joint[:0, :0], *(mix.T * features.noise @ mix for mix in mixes))
        self._conditional = lru_cache(maxsize=32)(self._conditional_covariance)
        self.inverse = lru_cache(maxsize=2048)(self._invert)

    def _conditional_covariance(self, step: int) -> FloatArray:
        """Of the summaries, given the middle block's own features."""
        level = _LEVEL_STEP**step
        known = self._coupling.T / (1 + level * self.noise.astype(float)) @ self._coupling
        return np.asarray(self._joint + level * self._joint_noise - known)

    def _invert(self, step: int, present: int) -> FloatArray:
        """`present` has a bit for each neighbour that was measured."""
        used = np.ix_(*[np.flatnonzero(present >> self.owner & 1)] * 2)
        inverse = np.zeros(self._joint.shape, np.float32)
        inverse[used] = np.linalg.inv(self._conditional(step)[used])
        return inverse


def _summary(features: Whitening, block: Shape, offset: Shape) -> FloatArray:
    """(features, k): the mixes of a neighbour's features that add most to the middle block, at any noise level."""
    rank = len(features.noise)
    size = _CORNER_SUMMARY if all(offset) else _EDGE_SUMMARY
    if rank <= size:
        return np.eye(rank)
    with_pixels = _covariance(features.patterns, block, offset)
    coupling, own = with_pixels @ features.patterns.T, features.pictures
    benefit = np.zeros((rank, rank))
    for level in (0, *1 / features.noise[[rank // 2, rank // 6, rank // 20]]):
        gains = 1 / (1 + level * features.noise)
        innovation = gains[:, None] * (with_pixels - coupling * gains @ own)
        benefit += innovation @ innovation.T / np.sum(innovation**2)
    return np.asarray(eigh(benefit, subset_by_index=(rank - size, rank - 1))[1])


def _covariance(patterns: FloatArray, block: Shape, offset: Shape) -> FloatArray:
    """Of the readings of `patterns` on the block at `offset`, with each pixel of the block at the origin."""
    return prior.apply(patterns.reshape(-1, *block), offset).reshape(len(patterns), -1)


_neighbourhood = cached_by_size(lambda found: found.to_pixels.size, 2**24)(_Neighbourhood)


@cached_by_size(lambda found: found[0].to_pixels.size + found[1].size, 2**24)
def _layout(sensing: Sensing, profile: bytes) -> tuple[_Neighbourhood, IntArray, IntArray]:
    """For each channel: where its neighbours' summaries are, and a bit for each neighbour that it has."""
    rows, cols = sensing.grid
    around = [(row, col) for row in (-1, 0, 1) for col in (-1, 0, 1) if row or col]
    offsets = tuple((row, col) for row, col in around if abs(row) < rows and abs(col) < cols)
    model = _neighbourhood(sensing.matrix.stored(), profile, offsets)
    # Blocks that were not measured all read from one spare row of zeros.
    spare = len(sensing.positions)
    channel = np.full((rows + 2, cols + 2), spare)
    channel[*(sensing.positions + 1).T] = np.arange(spare)
    places = sensing.positions[:, None] + np.array(offsets, int).reshape(-1, 2) + 1
    neighbours = channel[places[..., 0], places[..., 1]]
    gather = neighbours[:, model.owner] * len(model.owner) + np.arange(len(model.owner))
    return model, gather, (neighbours < spare) @ (1 << np.arange(len(offsets)))
