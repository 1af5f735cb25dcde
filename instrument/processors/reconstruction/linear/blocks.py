"""Ideal block sums through a stored matrix: each block is estimated from its own readings and its neighbours'."""

from functools import cache, lru_cache

import numpy as np

from .... import prior
from ....arrays import FloatArray, IntArray, Shape
from ....sensing import DenseMatrix, Sensing, noise
from .overlap import Solver
from .spectrum import level_and_contrast, spectrum

_LEVEL_STEP = 4.0
_CACHE_BYTES = 2**28
_NEIGHBOUR_SETS = 2**9


def solver(sensing: Sensing, readings: FloatArray, variance: FloatArray) -> Solver:
    """The estimator that suits this frame's level, contrast and noise."""
    levels, shot_share = noise.separate(variance, sensing.flat_response)
    model, gather, present, nearest = _layout(sensing, shot_share)
    # Dividing by the largest reading keeps amperes and raw counts alike within float32.
    unit = float(np.abs(readings).max()) or 1.0
    levels = (levels / unit / unit).astype(np.float32)
    features = (readings / unit) @ model.to_features
    level, contrast = level_and_contrast(features, np.outer(levels, model.noise), model.flat)
    ratios = np.maximum(levels / contrast, 1e-10 / model.noise[0] / len(model.noise))
    keys = np.rint(np.log(ratios) / np.log(_LEVEL_STEP)).astype(int)[nearest] * _NEIGHBOUR_SETS + present
    order = np.argsort(keys, kind="stable")
    kinds, starts = np.unique(keys[order], return_index=True)
    groups = [
        (slice(start, end), model.inverse(*divmod(kind, _NEIGHBOUR_SETS)))
        for kind, start, end in zip(kinds.tolist(), starts, [*starts[1:], len(keys)], strict=True)
    ]
    gather, restore = gather[order], np.argsort(order)

    def solve(values: FloatArray, centred: bool = False) -> FloatArray:
        mean = np.float32(0 if centred else level * unit)
        known = np.zeros((len(values) + 1, len(model.flat)), np.float32)
        known[:-1] = values @ model.to_features - mean * model.flat
        weights = known.take(gather)
        for members, inverse in groups:
            weights[members] = weights[members] @ inverse
        blocks = (weights[restore] @ model.to_pixels).reshape(*sensing.grid, *sensing.block)
        return np.asarray(np.add(blocks.swapaxes(1, 2), mean, order="C")).reshape(sensing.canvas_shape)

    return solve


class _Neighbourhood:
    """The statistics of a block's features together with its neighbours', and their inverse at each noise level."""

    def __init__(self, matrix: DenseMatrix, profile: bytes, offsets: tuple[Shape, ...]) -> None:
        features = spectrum(matrix, profile)
        self.to_features = features.to_features.astype(np.float32)
        self.noise = features.noise.astype(np.float32)
        self.flat = features.flat.astype(np.float32)
        # Only a neighbour's strongest features say much about the block in the middle, and a corner's least.
        rank = len(self.noise)
        edge = min(max(64, 3 * rank // 4), 224)
        counts = [min(rank, (rank, edge, edge // 5)[abs(row) + abs(col)]) for row, col in offsets]
        self.owner = np.repeat(np.arange(len(offsets)), counts)
        self.feature = np.concatenate([np.arange(count) for count in counts])
        self._joint, self.to_pixels = _covariances(
            features.patterns, matrix.block, list(zip(offsets, counts, strict=True))
        )
        self.inverse = lru_cache(maxsize=max(4, _CACHE_BYTES // (4 * len(self.feature) ** 2)))(self._invert)

    def _invert(self, step: int, present: int) -> FloatArray:
        """`present` has a bit for each offset at which a block was measured."""
        used = np.flatnonzero(present >> self.owner & 1)
        noisy = self._joint[np.ix_(used, used)] + np.diag(_LEVEL_STEP**step * self.noise[self.feature[used]])
        inverse = np.zeros(self._joint.shape, np.float32)
        inverse[np.ix_(used, used)] = np.linalg.inv(noisy)
        return inverse


_neighbourhood = lru_cache(maxsize=4)(_Neighbourhood)


@lru_cache(maxsize=4)
def _layout(sensing: Sensing, shot_share: float) -> tuple[_Neighbourhood, IntArray, IntArray, IntArray]:
    """For each block of the canvas: where its features are, which neighbours it has, and the nearest channel."""
    assert isinstance(sensing.matrix, DenseMatrix)
    rows, cols = sensing.grid
    offsets = tuple((row, col) for row in (0, -1, 1) for col in (0, -1, 1) if abs(row) < rows and abs(col) < cols)
    model = _neighbourhood(sensing.matrix, noise.profile(sensing.flat_response, shot_share).tobytes(), offsets)
    # Blocks that were not measured all read from one spare row of zeros.
    spare = len(sensing.positions)
    channel = np.full((rows + 2, cols + 2), spare)
    channel[*(sensing.positions + 1).T] = np.arange(spare)
    cells = np.argwhere(np.ones(sensing.grid, bool)) + 1
    neighbours = np.stack([channel[*(cells + offset).T] for offset in offsets], 1)
    measured = neighbours < spare
    nearest = neighbours[np.arange(len(cells)), measured.argmax(1)] % spare
    gather = neighbours[:, model.owner] * len(model.noise) + model.feature
    return model, gather, measured @ (1 << np.arange(len(offsets))), nearest


def _covariances(patterns: FloatArray, block: Shape, members: list[tuple[Shape, int]]) -> tuple[FloatArray, FloatArray]:
    """Of a neighbourhood's features with each other, and with the pixels of the block in its middle.

    Each member is a block's offset and the number of its features that are used.
    """

    @cache
    def with_pixels(offset: Shape, count: int) -> FloatArray:
        return prior.apply(patterns[:count].reshape(-1, *block), offset).reshape(count, -1)

    def between(first: tuple[Shape, int], second: tuple[Shape, int]) -> FloatArray:
        if first == second:
            return np.eye(first[1])
        if first[1] < second[1]:
            return between(second, first).T
        apart = (second[0][0] - first[0][0], second[0][1] - first[0][1])
        return patterns[: first[1]] @ with_pixels(apart, second[1]).T

    joint = np.block([[between(first, second) for second in members] for first in members])
    return joint, np.concatenate([with_pixels(*member) for member in members], dtype=np.float32)
