"""Distances between random projections of difference images (equation 6), or of their Haar levels (equation 9)."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from ....arrays import FloatArray, IntArray
from ..cameras import Camera
from ..compiled import compiled
from ..lanes import WIDTH, add_to, load, padded
from .base import PictureView, Scorer, settle

MULTILEVEL = ((3, 5610),) * 3 + ((2, 8690),) * 3 + ((1, 24172),) * 2 + ((0, 60000),) * 2
"""The paper's schedule: for each tenth of the annealing, how often the picture is halved, and M."""

_KEEP = np.repeat(np.float32([1, 0]), WIDTH)
"""A load from WIDTH - n keeps the first n lanes."""


def measurements_needed(pictures: int, distortion: float = 0.1, beta: float = 1.0) -> int:
    """Lemma 1: the M that keeps all distances among `pictures` within `distortion`, but for a chance pictures^-beta.

    The paper adds the cubic term, where the Johnson-Lindenstrauss bound subtracts it.
    """
    return math.ceil((4 + 2 * beta) / (distortion**2 / 2 - distortion**3 / 3) * math.log(pictures))


class Projection:
    """M measurements of a picture's Haar approximation after some halvings, which keep distances on average.

    Each coefficient is added with a random sign to one measurement. Each row starts at a random one and fills those
    that follow, so that two rows collide as seldom as under a free hash, and a run of pixels is a vector operation.
    """

    def __init__(self, shape: tuple[int, ...], count: int, halvings: int, generator: np.random.Generator) -> None:
        self.count, self.halvings, self.side = count, halvings, 2**halvings
        self.cells = (-(-shape[0] // self.side), -(-shape[1] // self.side), shape[2])
        # The orthonormal Haar approximation is a cell's sum divided by its side.
        self.signs = padded(generator.choice(np.float32([-1, 1]) / self.side, self.cells))
        self.starts = generator.integers(count, size=self.cells[0])

    def __call__(self, picture: FloatArray) -> FloatArray:
        """(height, width, colours) to (M,)."""
        if self.halvings:
            picture = cv2.resize(self.whole_cells(picture), self.cells[1::-1], interpolation=cv2.INTER_AREA)
        rows = np.ascontiguousarray(picture, np.float32).reshape(self.cells[0], -1)
        return _project(rows, self.signs, self.starts, self.count) * np.float32(self.side**2)

    def whole_cells(self, picture: FloatArray) -> FloatArray:
        below, beside = (-size % self.side for size in picture.shape[:2])
        return np.atleast_3d(cv2.copyMakeBorder(picture, 0, below, 0, beside, cv2.BORDER_CONSTANT, value=0))


class CompressiveView(PictureView):
    def __init__(
        self,
        camera: Camera,
        background: FloatArray,
        schedule: Sequence[tuple[int, int]],
        generator: np.random.Generator,
    ) -> None:
        """`schedule` is like `MULTILEVEL`; one entry of (0, M) gives equation 6."""
        super().__init__(camera, background)
        self._levels = {
            (halvings, count): _Level(Projection(background.shape, count, halvings, generator), background)
            for halvings, count in dict.fromkeys(schedule)
        }
        self._schedule = schedule

    def observe(self, observation: FloatArray) -> None:
        super().observe(observation)
        difference = observation - self.background
        for level in self._levels.values():
            level.measured = level.projection(difference)

    def _scorer(self, progress: float, empty: bool) -> Scorer:
        stage = min(int(progress * len(self._schedule) + 1e-9), len(self._schedule) - 1)
        return self._levels[self._schedule[stage]].scorer(self.colours, empty)


class _Level:
    """A projection, with the background summed along the rows of its cells."""

    def __init__(self, projection: Projection, background: FloatArray) -> None:
        self.projection = projection
        self.measured: FloatArray = np.zeros(projection.count, np.float32)
        _, columns, colours = projection.cells
        cells = projection.whole_cells(background).reshape(-1, columns, projection.side, colours)
        self._whole = padded(cells.sum(2))
        self._before = padded(np.cumsum(cells, 2) - cells) if projection.halvings else self._whole
        self._sums = padded(np.zeros(projection.count + (columns + 1) * colours))

    def scorer(self, colours: FloatArray, empty: bool) -> Scorer:
        projection, target = self.projection, np.zeros_like(self.measured) if empty else self.measured
        paint = padded(np.tile(colours * projection.side, WIDTH)[:, :WIDTH])
        tables = (projection.signs, projection.starts, self._whole, self._before)
        sizes = (projection.halvings, *projection.cells[1:])
        return lambda runs, limits: _distances(runs, limits, paint, *tables, *sizes, self._sums, target)


@compiled
def _project(rows: FloatArray, signs: FloatArray, starts: IntArray, count: int) -> FloatArray:
    length = rows.shape[1]
    sums = np.zeros(count + length, np.float32)
    for row in range(len(rows)):
        into, sign = sums[starts[row] :], signs[row * length :]
        for index in range(length):
            into[index] += sign[index] * rows[row, index]
    _wrap(sums, count)
    return sums[:count]


@compiled
def _wrap(sums: FloatArray, count: int) -> None:
    """Move what ran past the last measurement round to the first ones."""
    for start in range(count, len(sums), count):
        beyond = sums[start : start + count]
        for index in range(len(beyond)):
            sums[index] += beyond[index]
            beyond[index] = 0


@compiled
def _distances(
    runs: IntArray, limits: IntArray, paint: FloatArray,
    signs: FloatArray, starts: IntArray, whole: FloatArray, before: FloatArray,
    halvings: int, columns: int, colours: int, sums: FloatArray, target: FloatArray,
) -> FloatArray:  # fmt: skip
    distances = np.empty(len(limits) - 1)
    stride, side = WIDTH - WIDTH % colours, 1 << halvings
    share = np.float32(1 / side)
    for body in range(len(distances)):
        for run in range(np.uint64(limits[body]), np.uint64(limits[body + 1])):
            row, start, stop = np.int64(runs[run, 0]), np.int64(runs[run, 1]), np.int64(runs[run, 2])
            band = np.int64(runs[run, 3]) * WIDTH
            into, sign = starts[np.uint64(row >> halvings)], (row >> halvings) * columns * colours
            first, last, behind = (start >> halvings) * colours, (stop >> halvings) * colours, row * columns * colours
            colour = load(paint, band)
            for cell in range(first, last, stride):
                keep = load(_KEEP, WIDTH - min(stride, last - cell))
                add_to(sums, into + cell, (colour - load(whole, behind + cell)) * load(signs, sign + cell) * keep)
            if not halvings:
                continue
            # That took whole cells, so take back the part before the start, and add the part before the stop.
            for column, cell, way in ((start, first, np.float32(-1)), (stop, last, np.float32(1))):
                part, at = np.float32(column & (side - 1)) * share, behind * side + column * colours
                for channel in range(colours):
                    value = part * paint[np.uint64(band + channel)] - before[np.uint64(at + channel)]
                    sums[np.uint64(into + cell + channel)] += way * value * signs[np.uint64(sign + cell + channel)]
        _wrap(sums, len(target))
        distances[body] = settle(sums, target)
    return distances
