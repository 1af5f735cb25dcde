"""The scene at one instant, by one linear step from the readings around it. It is for trackers and recognisers.

It is the posterior mean under the prior in space and time, from each block and its eight neighbours. The scene is taken
to move alike everywhere, so the picture is equally soft everywhere, and nothing in it stays with the blocks.
"""

from itertools import product
from typing import NamedTuple

import cv2
import numpy as np
from scipy.linalg import solve

from ....drivers.arrays import FloatArray, IntArray, Shape
from .. import prior
from ..caches import cached_by_size
from ..matrices import Matrix
from ..sensing import Sensing
from .shot import Series, Snapshot

# A step is the time between pictures, but at least this many exposures.
_LEAST_STEP = 4
# Readings are used until the scene has moved this far.
_REACH_PX = 18.0
_MOST_READINGS = 640
# A camera that resolves less than this in a step is taken to look at motion that is larger in proportion.
_USUAL_DETAIL_PX, _SMOOTH = 16.5, 0.1
# Along a side of one block among many, and of a block by itself.
_CELLS, _CELLS_ALONE = 11, 32
# Of a reading of the mean scene: for light that crosses between blocks.
_CROSSTALK = 0.008
_LEVEL = (1.0, 1e4)
# Times are rounded to this share of the exposures' spacing, so that the turns of a loop share their maps.
_TICKS = 2


class _Window(NamedTuple):
    """All that a map depends on, beside the matrix."""

    rows: tuple[int, ...]
    ticks: tuple[int, ...]
    px_per_tick: float
    noise: float
    offsets: tuple[Shape, ...]


def snapshot(bank: Sensing, series: Series, time_s: float, period_s: float, move_px: float) -> Snapshot:
    """`series` holds finite readings of blocks, in order of time. `period_s` is the time between pictures.

    The scene is taken to move by `move_px` in that time. Less gives more detail, and smears what moves faster.
    """
    spacing_s = float(np.median(np.diff(series.times_s))) if len(series.rows) > 1 else 0.0
    step_s = max(period_s, _LEAST_STEP * spacing_s)
    down, across = (range(-1, 2) if count > 1 else range(1) for count in bank.grid)
    offsets, lags_s = tuple(product(down, across)), np.abs(series.times_s - time_s)
    nearest = np.argsort(lags_s.round(7), kind="stable")[: _MOST_READINGS // len(offsets)]
    near = series.select(np.sort(nearest[lags_s[nearest] <= lags_s.min() + _REACH_PX / move_px * step_s]))
    per_step = len(near.rows) / max(1.0, float(np.ptp(near.times_s)) / step_s)
    detail_px = float(np.sqrt(max(1, bank.block[0] * bank.block[1] / per_step)))
    tick_s = (spacing_s or step_s / _LEAST_STEP) / _TICKS
    speed = move_px * max(1, detail_px / _USUAL_DETAIL_PX) * tick_s / step_s
    first = round((near.times_s[0] - time_s) / tick_s)
    ticks = first + np.rint((near.times_s - near.times_s[0]) / tick_s).astype(int)
    window = _Window(
        tuple(near.rows.tolist()), tuple(ticks.tolist()), _rounded(speed, 1.2), _noise(bank, near), offsets
    )
    dual = _dual(bank.matrix, window)
    amounts = near.values[_neighbours(bank, offsets)].reshape(bank.channels, -1) @ dual.reshape(len(dual), -1)
    cells = np.zeros((bank.grid[0], dual.shape[1], bank.grid[1], dual.shape[2]), np.float32)
    cells.swapaxes(1, 2)[*bank.positions.T] = amounts.reshape(-1, *dual.shape[1:])
    return Snapshot(cv2.resize(cells.reshape(len(cells) * dual.shape[1], -1), bank.canvas_shape[::-1]), detail_px)


def _rounded(value: float, factor: float) -> float:
    return float(factor ** np.rint(np.log(value) / np.log(factor)))


def _noise(bank: Sensing, near: Series) -> float:
    """A reading's variance, as if the scene had the prior's brightness."""
    usual = (prior.MEAN * bank.flat_response[near.rows]) ** 2 + prior.VARIANCE * bank.matrix.energies[near.rows]
    known = near.variance[np.isfinite(near.variance)]
    share = (known.mean() if known.size else 0) / (np.mean(np.square(near.values, dtype=float)) or 1)
    return _rounded(float(usual.mean() * (share + _CROSSTALK**2)) or 1, 4)


def _neighbours(bank: Sensing, offsets: tuple[Shape, ...]) -> IntArray:
    """(channels, offsets). A block stands in for any neighbour that was not measured."""
    own, channels = np.arange(bank.channels), np.full(np.add(bank.grid, 2), -1)
    channels[*(bank.positions + 1).T] = own
    found = np.array([channels[*(bank.positions + 1 + offset).T] for offset in offsets])
    return np.where(found < 0, own, found).T


@cached_by_size(lambda dual: dual.size, 2**25, most=1024)
def _dual(matrix: Matrix, window: _Window) -> FloatArray:
    """(offsets * readings, rows, columns): what each reading adds to the middle block, on a grid of cells."""
    block, offsets = matrix.block, window.offsets
    height, width = (min(side, _CELLS if len(offsets) > 1 else _CELLS_ALONE) for side in block)
    patterns = [matrix.row(row) for row in window.rows]
    means = np.array([cv2.resize(each, (width, height), interpolation=cv2.INTER_AREA) for each in patterns], float)
    area = block[0] * block[1] / (height * width)
    sums, ticks = (area * means).reshape(len(means), -1), np.array(window.ticks)
    lags = {(b[0] - a[0], b[1] - a[1]) for a in offsets for b in offsets}
    gram = {lag: np.zeros((len(sums),) * 2) for lag in lags}
    cross = {offset: np.zeros(sums.shape) for offset in offsets}
    for weight, width_px in (*prior.as_gaussians(), _LEVEL):
        between, towards = (
            prior.kept(each * window.px_per_tick / width_px, _SMOOTH)
            for each in (ticks[:, None] - ticks, ticks[:, None])
        )
        for lag in lags:
            down, across = (
                np.exp(-0.5 * ((np.arange(n)[:, None] - np.arange(n) - apart * n) * side / n / width_px) ** 2)
                for n, side, apart in zip((height, width), block, lag, strict=True)
            )
            with_cells = (weight * area * down @ means @ across.T).reshape(sums.shape)
            gram[lag] += sums @ with_cells.T * between
            if lag in cross:
                cross[lag] += with_cells * towards
    covariance = np.block([[gram[b[0] - a[0], b[1] - a[1]] for b in offsets] for a in offsets])
    # What the patterns see within a cell counts as noise.
    within = (matrix.energies[list(window.rows)] - area * np.square(means).sum((1, 2))).clip(0)
    unseen = prior.VARIANCE - prior.covariance(np.sqrt(area) / 2 * np.ones(1), np.zeros(1))
    covariance[np.diag_indices_from(covariance)] += np.tile(window.noise + unseen * within, len(offsets))
    dual = solve(covariance, np.vstack([cross[offset] for offset in offsets]), assume_a="pos", check_finite=False)
    return np.asarray(dual.reshape(-1, height, width), np.float32)
