"""Distances between random projections of difference images (equation 6), or of their Haar levels (equation 9)."""

import math
from collections.abc import Sequence

import numpy as np

from ....core import FloatArray, IntArray, Shape
from ....core.compiled import compiled
from ..cameras import Camera
from ..lanes import WIDTH, add_to, greater, lesser, load, padded, spread, whole_lanes
from .base import PictureView, Scorer

MULTILEVEL = ((3, 5610),) * 3 + ((2, 8690),) * 3 + ((1, 24172),) * 2 + ((0, 60000),) * 2
"""The paper's schedule: for each tenth of the annealing, how often the picture is halved, and M."""

_SIGN_PHASES = 256


def measurements_needed(pictures: int, distortion: float = 0.1, beta: float = 1.0) -> int:
    """Lemma 1: the M that keeps all distances among `pictures` within `distortion`, but for a chance pictures^-beta.

    The paper adds the cubic term, where the Johnson-Lindenstrauss bound subtracts it.
    """
    return math.ceil((4 + 2 * beta) / (distortion**2 / 2 - distortion**3 / 3) * math.log(pictures))


class Projection:
    """M measurements of a picture's Haar approximation, which keep distances on average.

    The approximation has a coefficient for each colour of each `cell` of pixels. Each is added with a random sign to
    one measurement. A row starts at a random one and fills those that follow, so that two coefficients collide as
    seldom as under a free hash, and a run of pixels is a vector operation.
    """

    def __init__(self, shape: tuple[int, ...], count: int, cell: Shape, generator: np.random.Generator) -> None:
        self.count, self.cell = count, cell
        self.cells = (-(-shape[0] // cell[0]), -(-shape[1] // cell[1]), shape[2])
        self.row_length = whole_lanes(self.cells[1] * shape[2])
        # Rows take their signs from different places in one list, which stays in the processor's cache.
        signs = generator.choice([-1.0, 1.0], _SIGN_PHASES * WIDTH + self.row_length)
        self.signs = padded(signs / math.sqrt(cell[0] * cell[1]))
        self.rows = WIDTH * generator.integers([whole_lanes(count) // WIDTH, _SIGN_PHASES], size=(self.cells[0], 2))
        """(rows, 2): each one's first measurement and first sign."""

    def __call__(self, picture: FloatArray) -> FloatArray:
        """(height, width, colours) to (M,)."""
        rows = cell_sums(picture, self.cell).reshape(self.cells[0], -1)
        return _project(rows, self.signs, self.rows, self.count)


class CompressiveView(PictureView):
    def __init__(
        self,
        camera: Camera,
        background: FloatArray,
        schedule: Sequence[tuple[int, int]],
        generator: np.random.Generator,
        strip: int = 1,
    ) -> None:
        """`schedule` is like `MULTILEVEL`; one entry of (0, M) gives equation 6. No cell is lower than `strip`."""
        super().__init__(camera, background, strip)
        self._schedule, self._levels = schedule, {}
        for halvings, count in dict.fromkeys(schedule):
            cell = (strip * max(2**halvings // strip, 1), 2**halvings)
            projection = Projection(background.shape, count, cell, generator)
            self._levels[halvings, count] = _Level(projection, background, strip)

    def observe(self, observation: FloatArray) -> None:
        super().observe(observation)
        for level in self._levels.values():
            level.measured = level.projection(observation) - level.empty

    def _scorer(self, progress: float, empty: bool) -> Scorer:
        stage = min(int(progress * len(self._schedule) + 1e-9), len(self._schedule) - 1)
        return self._levels[self._schedule[stage]].scorer(self.colours, empty)


class _Level:
    """A projection, and what it takes to project a drawn body."""

    def __init__(self, projection: Projection, background: FloatArray, strip: int) -> None:
        self.projection, self.empty = projection, projection(background)
        self.measured: FloatArray = np.zeros(projection.count, np.float32)
        (height, side), length, colours = projection.cell, projection.row_length, background.shape[2]
        # A run is taken to hide its share of a cell's background.
        behind = cell_sums(background, (strip, side)) / cell_sums(np.ones_like(background), (strip, side))
        behind = behind.reshape(len(behind), -1)
        self._behind = padded(np.pad(behind, ((0, 0), (0, length - behind.shape[1]))))
        self._rows = projection.rows.repeat(height // strip, 0)
        self._heights = np.bincount(np.arange(len(background)) // strip).astype(np.float32)
        self._lefts = padded(np.arange(length) // colours * side)
        self._sums = padded(np.zeros(whole_lanes(projection.count) + length))

    def scorer(self, colours: FloatArray, empty: bool) -> Scorer:
        projection, target = self.projection, np.zeros_like(self.measured) if empty else self.measured
        # A vector may start at any colour, so each band has one for each.
        paint = padded(colours[:, (np.arange(3)[:, None] + np.arange(WIDTH)) % colours.shape[1]])
        tables = (paint, projection.signs, self._rows, self._heights, self._lefts, self._behind)
        sizes = (projection.cell[1].bit_length() - 1, colours.shape[1], projection.row_length)
        return lambda runs, limits: _distances(runs, limits, *tables, *sizes, self._sums, target)


def cell_sums(picture: FloatArray, cell: Shape) -> FloatArray:
    """Cells that overhang the bottom or the right have fewer pixels."""
    if cell == (1, 1):
        return np.ascontiguousarray(picture, np.float32)
    return _cell_sums(np.ascontiguousarray(picture, np.float32), *cell)


@compiled
def _cell_sums(picture: FloatArray, down: int, across: int) -> FloatArray:
    height, width, colours = picture.shape
    rows, line = picture.reshape(height, -1), np.zeros((width + across) * colours, np.float32)
    sums = np.zeros((-(-height // down), -(-width // across), colours), np.float32)
    for place in range(len(sums)):
        into = sums[place].reshape(-1) if across == 1 else line
        into.fill(0)
        for row in range(place * down, min(place * down + down, height)):
            for index in range(width * colours):
                into[index] += rows[row, index]
        for column in range(sums.shape[1] if across > 1 else 0):
            for colour in range(colours):
                total = np.float32(0)
                for part in range(across):
                    total += line[np.uint64((column * across + part) * colours + colour)]
                sums[place, column, colour] = total
    return sums


@compiled
def _project(values: FloatArray, signs: FloatArray, rows: IntArray, count: int) -> FloatArray:
    length = values.shape[1]
    sums = np.zeros(count + WIDTH + length, np.float32)
    for row in range(len(values)):
        into, sign = sums[rows[row, 0] :], signs[rows[row, 1] :]
        for index in range(length):
            into[index] += sign[index] * values[row, index]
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
    runs: IntArray, limits: IntArray,
    paint: FloatArray, signs: FloatArray, rows: IntArray, heights: FloatArray, lefts: FloatArray, behind: FloatArray,
    halvings: int, colours: int, length: int, sums: FloatArray, target: FloatArray,
) -> FloatArray:  # fmt: skip
    """`lefts` is the first column of each coefficient's cell, and `behind` the mean background there."""
    distances = np.empty(len(limits) - 1)
    zero, side = spread(0), spread(1 << halvings)
    for body in range(len(distances)):
        for run in range(np.uint64(limits[body]), np.uint64(limits[body + 1])):
            row, start, stop = runs[run, 0], np.int64(runs[run, 1]), np.int64(runs[run, 2])
            into, sign, hidden, band = rows[row, 0], rows[row, 1], np.int64(row) * length, np.int64(runs[run, 3])
            starts, stops, height = spread(start), spread(stop), spread(heights[row])
            at, end = (start >> halvings) * colours & -WIDTH, (((stop - 1) >> halvings) + 1) * colours
            while at < end:
                left = load(lefts, at)
                covered = greater(lesser(stops, left + side) - greater(starts, left), zero)
                colour = load(paint, (3 * band + np.int64(np.uint32(at) % np.uint32(3))) * WIDTH)
                add_to(
                    sums, into + at, (colour - load(behind, hidden + at)) * load(signs, sign + at) * covered * height
                )
                at += WIDTH
        _wrap(sums, len(target))
        total = np.float32(0)
        for index in range(len(target)):
            total += (sums[index] - target[index]) ** 2
            sums[index] = 0
        distances[body] = total
    return distances
