"""The dual of the patterns: a fixed linear map from the readings of each block and its neighbours to its pixels.

It is the least-squares estimate under the natural-picture prior, which is also the best one for every sum of pixels.
"""

from collections import Counter
from itertools import product

import numpy as np
from scipy.linalg import orth, solve, solve_triangular

from ... import prior
from ...arrays import FloatArray, IntArray, Shape
from ...sensing import DenseMatrix, Sensing
from .statistics import Member, Statistics, statistics

_OFFSETS = tuple(product((0, -1, 1), repeat=2))
_MOST_EXPOSURES = 64
_MOST_PIXELS = 64 * 64
# The scene's level is all but unknown, so a flat scene comes out right in any units.
_LEVEL_VARIANCE = 100.0
# Dropping a block's weakest shapes may add this share to its squared error.
_DROPPED_SHARE = 0.01

_Kind = tuple[Shape, tuple[Shape | None, ...]]
"""How much of a block is visible, and the same for the block at each offset, or None if that was not measured."""


def has_dual(sensing: Sensing) -> bool:
    """With many patterns, a large block or a coarse sensor, one stored map would be slower than solving."""
    if sensing.footprints is not None and sensing.footprints.per_pixel:
        return False
    small = sensing.exposures <= _MOST_EXPOSURES and sensing.block[0] * sensing.block[1] <= _MOST_PIXELS
    return small and isinstance(sensing.matrix, DenseMatrix)


class Dual:
    """`noise` (exposures,) is each exposure's variance as a share of the mean squared reading."""

    def __init__(self, sensing: Sensing, noise: FloatArray) -> None:
        self.sensing = sensing
        known = statistics(sensing)
        kinds, channels = _neighbourhoods(sensing)
        self._regions = _bases(sensing, known, kinds)
        bases = {visible: basis for _, visible, basis in self._regions}
        power = np.mean(np.diag(known.joint([((0, 0), sensing.block)])) + (prior.MEAN * known.flat(sensing.block)) ** 2)
        tally = Counter(kinds)
        weights = {kind: _weights(known, kind, noise * power, bases[kind[0]]) for kind in tally}
        # Most blocks have the same neighbours, and share one product.
        usual = tally.most_common(1)[0][0]
        self._usual = weights[usual]
        self._others = np.flatnonzero([kind != usual for kind in kinds])
        self._other_weights = np.array([weights[kinds[k]] for k in self._others], np.float32)
        self._gather = (channels[..., None] * sensing.exposures + np.arange(sensing.exposures)).reshape(len(kinds), -1)
        self._evening = None if sensing.footprints is None else _Evening(sensing, known, kinds)

    def __call__(self, readings: FloatArray) -> FloatArray:
        """The float32 picture, (height, width), for readings (channels, exposures)."""
        if self._evening is not None:
            readings = self._evening(readings)
        nearby = readings.take(self._gather)
        amounts = nearby @ self._usual
        if len(self._others):
            amounts[self._others] = (nearby.take(self._others, 0)[:, None] @ self._other_weights)[:, 0]
        grid, block = self.sensing.grid, self.sensing.block
        amounts = amounts.reshape(*grid, -1)
        canvas = np.empty((grid[0], block[0], grid[1], block[1]), np.float32)
        for (rows, cols), (height, width), basis in self._regions:
            part = amounts[rows, cols]
            pixels = (part.reshape(-1, len(basis)) @ basis).reshape(*part.shape[:2], height, width)
            canvas[rows, :height, cols, :width] = pixels.swapaxes(1, 2)
        return self.sensing.crop(canvas.reshape(grid[0] * block[0], -1))


class _Evening:
    """Turns each channel's readings into those of the mean footprint; exactly so where the scene is flat."""

    def __init__(self, sensing: Sensing, known: Statistics, kinds: list[_Kind]) -> None:
        own = sensing.forward(sensing.pad(np.ones(sensing.shape, np.float32))).astype(np.float64)
        flats = {visible: known.flat(visible) for visible in {kind[0] for kind in kinds}}
        wanted = np.array([flats[kinds[row * sensing.grid[1] + col][0]] for row, col in sensing.positions])
        self._to_level = own / np.maximum((own**2).sum(1, keepdims=True), np.finfo(np.float32).tiny)
        self._gain = (wanted * self._to_level).sum(1, keepdims=True)
        self._mismatch = wanted - self._gain * own

    def __call__(self, readings: FloatArray) -> FloatArray:
        level = np.vecdot(readings, self._to_level)[:, None]
        return np.asarray(self._gain * readings + level * self._mismatch, np.float32)


def _neighbourhoods(sensing: Sensing) -> tuple[list[_Kind], IntArray]:
    """For each block of the canvas, its kind and the channels at `_OFFSETS`; channel 0 stands in for absent ones."""
    channel = {(row, col): number for number, (row, col) in enumerate(sensing.positions.tolist())}

    def visible(row: int, col: int) -> Shape:
        (height, width), shape = sensing.block, sensing.shape
        return min(height, shape[0] - row * height), min(width, shape[1] - col * width)

    around = [[(row + r, col + c) for r, c in _OFFSETS] for row, col in np.ndindex(sensing.grid)]
    kinds = [(visible(*cells[0]), tuple(visible(*at) if at in channel else None for at in cells)) for cells in around]
    return kinds, np.array([[channel.get(at, 0) for at in cells] for cells in around])


def _members(kind: _Kind) -> list[Member]:
    return [(offset, seen) for offset, seen in zip(_OFFSETS, kind[1], strict=True) if seen is not None]


def _bases(
    sensing: Sensing, known: Statistics, kinds: list[_Kind]
) -> list[tuple[tuple[slice, slice], Shape, FloatArray]]:
    """The whole blocks, and those cut short at the bottom, right and corner: where, how much is seen, and their shapes.

    A few shapes make up nearly every estimate, which saves most of the arithmetic.
    """
    spans = (
        [(slice(0, whole), side)] * bool(whole) + [(slice(whole, None), rest)] * bool(rest)
        for length, side in zip(sensing.shape, sensing.block, strict=True)
        for whole, rest in [divmod(length, side)]
    )
    regions = []
    for (rows, height), (cols, width) in product(*spans):
        fullest = max((kind for kind in set(kinds) if kind[0] == (height, width)), key=lambda kind: len(_members(kind)))
        regions.append(((rows, cols), (height, width), _shapes(sensing, known, fullest)))
    count = max(len(shapes) for _, _, shapes in regions)
    return [(where, seen, np.pad(shapes, [(0, count - len(shapes)), (0, 0)])) for where, seen, shapes in regions]


def _shapes(sensing: Sensing, known: Statistics, kind: _Kind) -> FloatArray:
    """Orthonormal rows. They span the patterns and the mean, so that what was measured is kept exactly."""
    height, width = visible = kind[0]
    patterns = sensing.matrix.dense().reshape(-1, *sensing.block)[:, :height, :width].reshape(sensing.exposures, -1)
    measured = orth(np.vstack([np.ones(height * width), patterns / np.abs(patterns).max(initial=1e-30)]).T, 1e-6).T
    members = _members(kind) or [((0, 0), visible)]
    estimates = solve_triangular(
        np.linalg.cholesky(_steadied(known.joint(members))), known.with_pixels(members, visible), lower=True
    )
    error = prior.VARIANCE * height * width - (estimates**2).sum()
    _, strengths, shapes = np.linalg.svd(estimates - estimates @ measured.T @ measured, full_matrices=False)
    needed = np.cumsum(strengths[::-1] ** 2)[::-1] > max(_DROPPED_SHARE * error, 1e-9)
    return np.vstack([measured, shapes[needed]]).astype(np.float32)


def _weights(known: Statistics, kind: _Kind, noise: FloatArray, basis: FloatArray) -> FloatArray:
    """(offsets * exposures, shapes). A block that was not measured stays 0."""
    weights = np.zeros((len(_OFFSETS) * len(noise), len(basis)), np.float32)
    if kind[1][0] is not None:
        members = _members(kind)
        flat = np.concatenate([known.flat(seen) for _, seen in members])
        joint = _steadied(known.joint(members)) + np.diag(np.tile(noise, len(members)))
        cross = known.with_pixels(members, kind[0]) @ basis.T
        # The level joins by the Sherman-Morrison formula, because adding its variance would swamp the rest.
        solved = solve(joint, np.column_stack([cross, flat]), assume_a="pos")
        detail, level = solved[:, :-1], solved[:, -1]
        level_weights = level / (1 / _LEVEL_VARIANCE + flat @ level)
        used = np.repeat([seen is not None for seen in kind[1]], len(noise))
        weights[used] = detail + np.outer(level_weights, basis.sum(1) - flat @ detail)
    return weights


def _steadied(joint: FloatArray) -> FloatArray:
    """With the rounding of float32 readings as noise, since exposures may repeat each other."""
    return np.asarray(joint + np.eye(len(joint)) * (1e-10 * np.diag(joint).max() or 1.0))
