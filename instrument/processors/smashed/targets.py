"""The 2-D smashed filter: finds and names a target in a still scene.

With no earlier frame to cancel the background, it is clutter. The readings are first whitened against the clutter of
natural pictures, which is the place of C in equation 2.14, and each response is divided by the norm of phi H there.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np
from scipy import fft, sparse

from ...arrays import FloatArray, IntArray
from ...frame import Frame
from ...sensing import DenseMatrix, Matrix, Sensing
from ..base import Processor
from ..reconstruction import as_block_frame
from ..reconstruction.linear.spectrum import level_and_contrast, spectrum, transform_features
from .filters import View, in_views
from .recogniser import Recognition
from .responses import Correlator

LEAST_SCORE = 4.5
_MOST_PROBES = 512
_BATCH_VALUES = 2**22


@dataclass(frozen=True, eq=False)
class TargetModel:
    """It suits any patterns."""

    labels: tuple[str, ...]
    filters: FloatArray
    """(k, h, w) in pixels, with odd height and width."""
    targets: IntArray
    """(k,): each filter's label."""
    sizes: FloatArray
    """(k, 2): the target's height and width."""
    views: tuple[View, ...] = (View(),)

    @cached_property
    def correlator(self) -> Correlator:
        return Correlator(np.concatenate(in_views(self.filters[:, None], self.views)))


class TargetFinder(Processor[Frame, Recognition]):
    """The best target in each frame. Scores are in standard deviations of the clutter nearby."""

    def __init__(self, model: TargetModel, least_score: float = LEAST_SCORE) -> None:
        self.model, self.least_score = model, least_score
        self._norms: tuple[Sensing, float, FloatArray] | None = None

    def process(self, frame: Frame) -> Recognition:
        frame = frame.grey().with_gaps_flagged()
        if not frame.trusted.all():
            # The target may be just where the readings are missing.
            return Recognition(ready=False)
        scores = self._scores(frame)
        model = self.model
        peaks = scores.max((0, 1)).reshape(len(model.views), -1)
        by_label = {label: float(peaks[:, model.targets == n].max()) for n, label in enumerate(model.labels)}
        if peaks.max() < self.least_score:
            return Recognition(scores=by_label)
        row, col, place = map(int, np.unravel_index(scores.argmax(), scores.shape))
        view, best = divmod(place, len(model.filters))
        width, height = np.hypot(*(model.views[view].matrix * model.sizes[best, ::-1]).T).tolist()
        box = (col + 0.5 - width / 2, row + 0.5 - height / 2, width, height)
        return Recognition(model.labels[model.targets[best]], float(peaks.max()), box, by_label)

    def _scores(self, frame: Frame) -> FloatArray:
        """(height, width, views * filters)."""
        blocks = as_block_frame(frame)
        sensing = blocks.sensing
        features, noise, flat, patterns = _whitened(sensing.matrix, blocks.readings)
        variance = blocks.uncertainty().mean(1)
        level, contrast = level_and_contrast(features, np.outer(variance, noise), flat)
        # In steps of 4, so that the norms are seldom worked out again.
        ratio = float(4 ** np.rint(np.log(max(variance.mean() / contrast.mean(), 1e-12)) / np.log(4)))
        trust = (1 + ratio * noise) ** -0.5
        if self._norms is None or self._norms[:2] != (frame.sensing, ratio):
            self._norms = frame.sensing, ratio, _norms(patterns, trust, self.model.correlator.filters[:, 0])
        features = (features - level * flat) * trust
        features = (features / (np.abs(features).max() or 1)).astype(np.float32)
        projected = sensing.from_blocks(patterns.transpose(features * trust.astype(np.float32)))
        responses = self.model.correlator(projected[None])[:, :, 0]
        tiled = responses.reshape(sensing.grid[0], sensing.block[0], sensing.grid[1], sensing.block[1], -1)
        scores = (tiled / self._norms[2][:, None]).reshape(responses.shape)
        clutter = np.sum(features**2, 1, keepdims=True) / np.sum(trust**2)
        clutter = sensing.from_blocks(np.repeat(clutter, sensing.block[0] * sensing.block[1], 1).astype(np.float32))
        nearby = cv2.blur(clutter, self.model.filters.shape[:0:-1])
        scores /= np.sqrt(np.maximum(nearby, 0.1 * clutter.mean() + 1e-12))[..., None]
        return np.asarray(scores[: sensing.shape[0], : sensing.shape[1]])


def _whitened(matrix: Matrix, readings: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray, Matrix]:
    """Features of variance 1 over natural pictures, their noise, those of a flat block, and what each measures."""
    if isinstance(matrix, DenseMatrix):
        found = spectrum(matrix, np.ones(len(matrix)).tobytes())
        return readings @ found.to_features, found.noise, found.flat, DenseMatrix(found.patterns, matrix.block)
    scales = matrix.basis.prior_variances().ravel()[matrix.functions] ** -0.5
    return *transform_features(matrix, readings), replace(matrix, mix=sparse.diags_array(scales, format="csr"))


def _norms(patterns: Matrix, trust: FloatArray, filters: FloatArray) -> FloatArray:
    """(h, w, k): the norm of each filter's whitened readings, for each place of its centre within a block."""
    block, count = patterns.block, len(patterns)
    # Many patterns are summed with random signs into fewer, which keeps the expected square of every reading.
    signs = np.random.default_rng(0).choice([-1, 1], count) * trust
    mixes = sparse.csr_array((signs, (np.arange(count) % _MOST_PROBES, np.arange(count))))
    size = [
        fft.next_fast_len(side + reach - 1, real=True) for side, reach in zip(block, filters.shape[1:], strict=True)
    ]
    spectra = fft.rfft2(filters[:, ::-1, ::-1], size)
    power = np.zeros((len(filters), *size), np.float32)
    step = max(1, _BATCH_VALUES // power.size)
    for start in range(0, mixes.shape[0], step):
        probes = patterns.transpose(mixes[start : start + step].toarray()).reshape(-1, 1, *block).astype(np.float32)
        power += np.sum(fft.irfft2(fft.rfft2(probes, size) * spectra, size) ** 2, 0)
    # Every block shows the same patterns, so the parts of a filter that lie in other blocks fold back into one.
    rows, cols = (
        (np.arange(n) - reach // 2) % side for n, reach, side in zip(size, filters.shape[1:], block, strict=True)
    )
    folded = np.zeros((*block, len(filters)), np.float32)
    np.add.at(folded, np.ix_(rows, cols), np.moveaxis(power, 0, -1))
    return np.asarray(np.sqrt(np.maximum(folded, 1e-3 * folded.max())))
