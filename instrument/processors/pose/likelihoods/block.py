"""The distance between a block camera's readings and those that a drawn body would give. No picture is made."""

import numpy as np

from ....core import DenseMatrix, FloatArray, Frame, IntArray, Posterior, Sensing, completed
from ....core.compiled import compiled
from ...reconstruction import Reconstruction
from ..body import BAND_COUNT, BANDS
from ..cameras import Camera
from ..lanes import WIDTH, add_to, load, padded, whole_lanes
from ..raster import Rasteriser
from .base import CameraLikelihood, Scorer

_TABLE_VALUES = 2**24
"""The size of one camera's table of sums. It bounds the features of a block, of which the strongest are kept."""
_MATRIX_VALUES = 2**20
"""Features come from the first exposures that fit in this."""
_MOST_LANES = 128
_MODEL_ERROR = 0.5
"""How far a feature of the template is from the subject's, as a share of the background's mean level."""


class BlockView(CameraLikelihood):
    """Takes `Frame`s. Readings become orthonormal features, weighted by their noise; untrusted blocks count nothing."""

    def __init__(self, camera: Camera, background: FloatArray, strip: int = 1) -> None:
        super().__init__(camera, background, strip)
        self._highest_strip = 3 * strip // 2
        self._sensing: Sensing | None = None
        self._tolerance = (_MODEL_ERROR * float(np.abs(background).mean())) ** 2 or 1.0

    def observe(self, observation: Frame) -> None:
        planes = (observation if self.background.shape[2] == 3 else observation.grey()).planes()
        if observation.sensing != self._sensing:
            self._prepare(observation.sensing)
        features, weights = np.zeros((2, *self._empty.shape), np.float32)
        for channel, plane in enumerate(planes):
            if (usable := _as_blocks(plane)) is not None:
                frame, trusted = usable
                blocks, rows = self._blocks[trusted], len(self._to_features)
                features[blocks, channel] = frame.readings[trusted, :rows] @ self._to_features
                noise = frame.uncertainty()[trusted, :rows] @ self._to_features**2
                weights[blocks, channel] = self._tolerance / (self._tolerance + noise)
        self._difference, self._weights = features - self._empty, weights
        self._target, self._flat_weights = self._in_lanes(self._difference).ravel(), self._in_lanes(weights).ravel()

    def colour_equations(self, labels: IntArray) -> tuple[FloatArray, FloatArray]:
        assert self._sensing is not None
        (height, width), (rows, columns) = self._sensing.block, np.nonzero(labels >= 0)
        touched, blocks = np.unique(rows // height * self._sensing.grid[1] + columns // width, return_inverse=True)
        patterns = self._patterns[rows % height, columns % width]
        design = np.zeros((BAND_COUNT, len(touched), patterns.shape[1]))
        np.add.at(design, (labels[rows, columns], blocks), patterns)
        # The body's own light is the difference, plus the background that it hides.
        light = self._difference[touched].astype(float)
        np.add.at(light, blocks, self.background[rows, columns, :, None] * patterns[:, None])
        weighted = design * self._weights[touched].min(1)
        return np.tensordot(weighted, design, ((1, 2), (1, 2))), np.tensordot(weighted, light, ((1, 2), (0, 2)))

    def _patches(self) -> tuple[FloatArray, FloatArray]:
        difference = self._difference * np.sqrt(self._weights)
        return self._empty.reshape(len(difference), -1)[self._blocks], difference.reshape(len(difference), -1)[
            self._blocks
        ]

    def _prepare(self, sensing: Sensing) -> None:
        colours, (height, width), (down, across) = self.background.shape[2], sensing.block, sensing.grid
        # A strip must lie within one block.
        strip = max(rows for rows in range(1, self._highest_strip + 1) if height % rows == 0)
        self._rasteriser, strips = Rasteriser(self.camera.shape, BANDS, strip), height // strip
        lanes = max(2 * WIDTH, _TABLE_VALUES // (down * strips * across * width) // WIDTH * WIDTH)
        self._to_features, patterns = _features(sensing, min(lanes, _MOST_LANES) // colours)
        self._patterns = patterns.T.reshape(height, width, -1)
        self._blocks = sensing.positions @ (across, 1)
        self._lanes = whole_lanes(colours * len(patterns))
        canvas = np.stack([sensing.pad(plane) for plane in np.moveaxis(self.background, 2, 0)], -1)
        by_strip = self._patterns.reshape(strips, strip, width, -1)
        shape = (down, strips, across, width + 1, self._lanes)
        self._hidden = padded(np.broadcast_to(np.float32(0), shape))
        hidden = self._hidden[:-WIDTH].reshape(shape)
        self._empty = np.empty((down * across, colours, len(patterns)), np.float32)
        for row, blocks in enumerate(canvas.reshape(down, strips, strip, across, width, colours)):
            sums = np.cumsum(np.einsum("srbxc,srxk->sbxck", blocks, by_strip, optimize=True), 2)
            hidden[row, :, :, 1:] = self._in_lanes(sums)
            self._empty[row * across : (row + 1) * across] = sums[:, :, -1].sum(0)
        shown = np.pad(np.cumsum(by_strip.sum(1), 1), ((0, 0), (1, 0), (0, 0)))
        self._shown = padded(self._in_lanes(np.repeat(shown[:, :, None], colours, 2)))
        self._sums = padded(np.zeros((down * across, self._lanes)))
        self._rows = np.stack(np.divmod(np.arange(down * strips), strips), 1)
        self._columns = np.arange(across * width) // width
        self._sensing = sensing

    def _in_lanes(self, values: FloatArray) -> FloatArray:
        """(..., colours, features) to (..., lanes)."""
        lanes = np.zeros((*values.shape[:-2], self._lanes), np.float32)
        lanes[..., : values.shape[-2] * values.shape[-1]] = values.reshape(*values.shape[:-2], -1)
        return lanes

    def _scorer(self, progress: float, empty: bool) -> Scorer:
        assert self._sensing is not None
        paint = padded(self._in_lanes(np.repeat(self.colours[..., None], self._patterns.shape[2], 2)))
        tables = (paint, self._shown, self._hidden, self._rows, self._columns, self._sensing.block[1], self._lanes)
        target = np.zeros_like(self._target) if empty else self._target
        return lambda runs, limits: _distances(runs, limits, *tables, self._sums, target, self._flat_weights)


def _features(sensing: Sensing, most: int) -> tuple[FloatArray, FloatArray]:
    """The map (exposures, k) from readings to features with independent noise, and their orthonormal patterns."""
    matrix, pixels = sensing.matrix, sensing.block[0] * sensing.block[1]
    found = matrix.select(np.arange(min(len(matrix), max(2 * most, _MATRIX_VALUES // pixels)))).stored().features()
    scale = found.noise[:most] ** -0.5
    strongest = DenseMatrix(found.patterns[:most] * scale[:, None], matrix.block).features(natural=False)
    return strongest.of(found.single[0][:, :most] * scale).astype(np.float32), strongest.pictures


def _as_blocks(plane: Frame) -> tuple[Frame, IntArray] | None:
    """A grey frame as ideal block sums, and which blocks to trust."""
    plane, trusted, sensing = completed(plane), plane.trusted, plane.sensing
    if trusted.all():
        return Posterior(plane).blocks, np.arange(len(sensing.positions))
    if not trusted.any():
        return None
    if not sensing.coarse:
        # Undoing the overlap needs every channel. The little light that crosses between blocks is left in.
        return plane, np.flatnonzero(trusted)
    # A coarse sensor's bad pixels spoil only the blocks in which its picture is NaN.
    readings = sensing.without_overlap.forward(sensing.pad(Reconstruction("linear").process(plane)))
    variance = np.broadcast_to(plane.variance[trusted].mean(0) * len(trusted) / len(readings), readings.shape)
    return Frame(sensing.without_overlap, readings, variance), np.flatnonzero(np.isfinite(readings).all(1))


@compiled
def _distances(
    runs: IntArray, limits: IntArray, paint: FloatArray, shown: FloatArray, hidden: FloatArray,
    rows: IntArray, columns: IntArray, width: int, lanes: int,
    sums: FloatArray, target: FloatArray, weights: FloatArray,
) -> FloatArray:  # fmt: skip
    """`shown` holds sums along a block's rows of the patterns, and `hidden` of the patterns times the background."""
    distances = np.empty(len(limits) - 1)
    across = len(columns) // width
    for body in range(len(distances)):
        for run in range(np.uint64(limits[body]), np.uint64(limits[body + 1])):
            row, start, stop = runs[run, 0], np.int64(runs[run, 1]), np.int64(runs[run, 2])
            band = np.int64(runs[run, 3]) * lanes
            block = columns[runs[run, 1]]
            while start < stop:
                left, right = start - block * width, min(stop - block * width, width)
                span = (right - left) * lanes
                pattern = (rows[row, 1] * (width + 1) + left) * lanes
                behind = ((np.int64(row) * across + block) * (width + 1) + left) * lanes
                into = (rows[row, 0] * across + block) * lanes
                for lane in range(0, lanes, WIDTH):
                    lit = load(shown, pattern + span + lane) - load(shown, pattern + lane)
                    hid = load(hidden, behind + span + lane) - load(hidden, behind + lane)
                    add_to(sums, into + lane, lit * load(paint, band + lane) - hid)
                block += 1
                start = block * width
        total = np.float32(0)
        for index in range(len(target)):
            total += weights[index] * (sums[index] - target[index]) ** 2
            sums[index] = 0
        distances[body] = total
    return distances
