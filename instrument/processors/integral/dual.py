"""The patterns' dual: a fixed linear map from the readings of blocks and their neighbours to the integral image.

For a block x and the readings y around it, the estimate is Cov(x, y) Cov(y)⁻¹ y under the natural-picture prior, and so
the best estimate of any sum of pixels is that sum of it. This is the dual of Kulkarni (2017), section 4.2. It is kept
as amounts of a few separable shapes, whose running sums give the integral image with no picture in between.
"""

from collections import Counter
from itertools import product

import numpy as np
from scipy.fft import dct
from scipy.linalg import solve, solve_triangular

from ...core import FloatArray, IntArray, Sensing, Shape, prior
from .covariances import Covariances, Member, covariances

_OFFSETS = tuple(product((0, -1, 1), (0, -1, 1)))
_MOST_EXPOSURES = 64
_MOST_PIXELS = 64 * 64
# The scene's level is all but unknown, so a flat scene comes out right in any units.
_LEVEL_VARIANCE = 100.0
# Dropping a block's weakest shapes along one axis may add this share to its squared error.
_DROPPED_SHARE = 0.002

_Kind = tuple[Shape, tuple[Shape | None, ...]]
"""How much of a block is visible, and the same for the block at each offset, or None if that was not measured."""


def has_dual(sensing: Sensing) -> bool:
    """With many patterns, a large block or a coarse sensor, one stored map would be slower than solving."""
    pixels = sensing.block[0] * sensing.block[1]
    return not sensing.coarse and sensing.exposures <= _MOST_EXPOSURES and pixels <= _MOST_PIXELS


class Dual:
    """`noise` (exposures,) is each exposure's variance as a share of the mean squared reading."""

    def __init__(self, sensing: Sensing, noise: FloatArray) -> None:
        self.sensing = sensing
        known = covariances(sensing)
        kinds, channels = _neighbourhoods(sensing)
        down, across = _axis_bases(known, kinds)
        self._down, self._across = (_running(down, sensing, 0).swapaxes(1, 2).copy(), _running(across, sensing, 1))
        power = np.mean(np.diag(known.joint([((0, 0), sensing.block)])) + (prior.MEAN * known.flat(sensing.block)) ** 2)
        tally = Counter(kinds)
        weights = {
            kind: _weights(known, kind, noise * power, np.kron(down[kind[0][0]], across[kind[0][1]])) for kind in tally
        }
        # Most blocks have the same neighbours, and share one product.
        usual = tally.most_common(1)[0][0]
        self._usual = weights[usual]
        self._others = np.flatnonzero([kind != usual for kind in kinds])
        self._other_weights = np.array([weights[kinds[k]] for k in self._others], np.float32)
        self._gather = (channels[..., None] * sensing.exposures + np.arange(sensing.exposures)).reshape(len(kinds), -1)
        self._equaliser = None if sensing == sensing.without_overlap else _GainEqualiser(sensing, known, kinds)

    def __call__(self, readings: FloatArray) -> FloatArray:
        """The integral image's table, (height + 1, width + 1), for readings (channels, exposures)."""
        if self._equaliser is not None:
            readings = self._equaliser(readings)
        nearby = readings.take(self._gather)
        amounts = nearby @ self._usual
        if len(self._others):
            amounts[self._others] = (nearby.take(self._others, 0)[:, None] @ self._other_weights)[:, 0]
        return self._table(amounts)

    def _table(self, amounts: FloatArray) -> FloatArray:
        """From each block's amounts of the products of two axis bases. No picture is made on the way."""
        (rows, height, down), (cols, across, width) = self._down.shape, self._across.shape
        terms = np.zeros((rows, down, cols, across))
        terms[:, :-1, :, :-1] = amounts.reshape(rows, cols, down - 1, across - 1).swapaxes(1, 2)
        # Only the constant function has a total, and the spare term carries it on to the blocks beyond.
        terms[:, :, :-1, 0].cumsum(2, out=terms[:, :, 1:, -1])
        terms[:-1, 0].cumsum(0, out=terms[1:, -1])
        lines = np.zeros((rows * down, 1 + cols * width))
        np.matmul(
            terms.reshape(-1, cols, across).swapaxes(0, 1),
            self._across,
            out=lines[:, 1:].reshape(-1, cols, width).swapaxes(0, 1),
        )
        table = np.empty((1 + rows * height, 1 + self.sensing.shape[1]))
        table[0] = 0
        lines = lines.reshape(rows, down, -1)[..., : table.shape[1]]
        np.matmul(self._down, lines, out=table[1:].reshape(rows, height, -1))
        return table[: 1 + self.sensing.shape[0]]


class _GainEqualiser:
    """Turns each channel's readings into those of the mean footprint; exactly so where the scene is flat."""

    def __init__(self, sensing: Sensing, known: Covariances, kinds: list[_Kind]) -> None:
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


def _axis_bases(known: Covariances, kinds: list[_Kind]) -> list[dict[int, FloatArray]]:
    """For each axis, and each length of block along it, as many orthonormal rows. The first is constant.

    Products of a few such rows make up nearly every estimate, which saves most of the arithmetic.
    """
    spreads: list[dict[int, FloatArray]] = [{}, {}]
    for visible in sorted({kind[0] for kind in kinds}):
        fullest = max((kind for kind in dict.fromkeys(kinds) if kind[0] == visible), key=lambda k: len(_members(k)))
        members = _members(fullest) or [((0, 0), visible)]
        factor = np.linalg.cholesky(_steadied(known.joint(members)))
        estimates = solve_triangular(factor, known.with_pixels(members, visible), lower=True).reshape(-1, *visible)
        allowed = max(_DROPPED_SHARE * (prior.VARIANCE * visible[0] * visible[1] - (estimates**2).sum()), 1e-9)
        for axis, length in enumerate(visible):
            lines = np.moveaxis(estimates, axis + 1, -1).reshape(-1, length)
            spreads[axis][length] = spreads[axis].get(length, 0) + lines.T @ lines / allowed
    bases = []
    for spread in spreads:
        found = {length: _strongest(matrix) for length, matrix in spread.items()}
        count = max(map(len, found.values()))
        bases.append({length: np.pad(rows, [(0, count - len(rows)), (0, 0)]) for length, rows in found.items()})
    return bases


def _strongest(spread: FloatArray) -> FloatArray:
    """The constant, and enough other directions to leave less than 1 of `spread` behind."""
    cosines = dct(np.eye(len(spread)), axis=0, norm="ortho")
    strengths, directions = np.linalg.eigh(cosines[1:] @ spread @ cosines[1:].T)
    return np.vstack([cosines[:1], directions.T[strengths.cumsum() > 1] @ cosines[1:]])


def _running(bases: dict[int, FloatArray], sensing: Sensing, axis: int) -> FloatArray:
    """(blocks, rows + 1, side): the running sums of each block's basis, then the total of a whole block's constant."""
    side, length = sensing.block[axis], sensing.shape[axis]
    sums = np.full((sensing.grid[axis], len(bases[min(side, length)]) + 1, side), np.sqrt(side))
    for block, start in zip(sums, range(0, length, side), strict=True):
        visible = min(side, length - start)
        block[:-1, :visible] = bases[visible].cumsum(1)
    return sums


def _weights(known: Covariances, kind: _Kind, noise: FloatArray, basis: FloatArray) -> FloatArray:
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
