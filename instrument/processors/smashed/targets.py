"""The 2-D smashed filter: finds and names a target in a still scene.

With no earlier frame to cancel the background, it is clutter. The readings are first whitened against the clutter of
natural pictures, which is the place of C in equation 2.14, and each response is divided by the norm of phi H there.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np
from scipy import fft, sparse

from ...core import (
    FloatArray,
    Frame,
    InputError,
    IntArray,
    Matrix,
    Posterior,
    Processor,
    Sensing,
    Statistics,
    completed,
    corrected,
)
from ..tracking.box import Box
from .filters import View, combined, in_views
from .recognition import Recognition

LEAST_SCORE = 0.35
_SHRINKAGE = 8.0
"""A score is the correlation over the n readings that cover a filter, times √n / (√n + this)."""
_CLEAR_PEAK = 5.0
"""However few the readings, a find stands this many standard deviations above the clutter."""
_MOST_PROBES = 256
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

    def seen_from(self, *views: View) -> "TargetModel":
        """The model with its filters compensated for these views."""
        return replace(self, views=combined(self.views, views))

    @cached_property
    def in_views(self) -> FloatArray:
        """(views * k, H, W)."""
        return np.concatenate(in_views(self.filters[:, None], self.views))[:, 0]


class TargetFinder(Processor[Frame, Recognition]):
    """The best target in each frame, or "nothing" if it scores less than `least_score`."""

    def __init__(self, model: TargetModel, least_score: float = LEAST_SCORE) -> None:
        if not 0 <= least_score < 1:
            raise InputError(f"The least score is from 0 to below 1, not {least_score:g}.")
        self.model, self.least_score = model, least_score
        self._sensing: Sensing | None = None
        self._norms: dict[float, FloatArray] = {}

    def process(self, frame: Frame) -> Recognition:
        """Name and locate the best target in one frame."""
        model, frame = self.model, corrected(frame).grey()
        if (model.sizes.min(0) > frame.sensing.shape).any():
            raise InputError(
                f"The targets are larger than this {frame.sensing.shape[0]}x{frame.sensing.shape[1]} picture. "
                "Train with pictures at the size that the patterns see."
            )
        if not frame.trusted.all():
            # The target may be just where the readings are missing.
            return Recognition(ready=False)
        found = [(float(z.max()), np.unravel_index(z.argmax(), z.shape)) for z in self._responses(frame)]
        scores = np.clip([peak for peak, _ in found], 0, 1).reshape(len(model.views), -1)
        by_label = {label: float(scores[:, model.targets == n].max()) for n, label in enumerate(model.labels)}
        if scores.max() <= self.least_score:
            return Recognition(scores=by_label)
        view, best = np.unravel_index(scores.argmax(), scores.shape)
        row, col = found[scores.argmax()][1]
        width, height = np.hypot(*(model.views[view].matrix * model.sizes[best, ::-1]).T)
        box = Box.around((row + 0.5, col + 0.5), (height, width))
        return Recognition(model.labels[model.targets[best]], float(scores.max()), box, by_label)

    def _responses(self, frame: Frame) -> Iterator[FloatArray]:
        """Of each filter in each view, (height, width), as scores."""
        blocks, filters = Posterior(completed(frame)).blocks, self.model.in_views
        sensing, patterns = blocks.sensing, blocks.sensing.matrix.feature_matrix()
        unit = np.abs(blocks.readings).max() or 1.0
        # With even noise, so that the same features serve every frame.
        variance = np.broadcast_to(blocks.uncertainty().mean(1, keepdims=True) / unit / unit, blocks.readings.shape)
        statistics = Statistics(sensing.matrix, blocks.readings / unit, variance)
        # In steps of 4, so that the norms are seldom worked out again.
        ratio = float(4 ** np.rint(np.log(max(variance.mean() / statistics.contrast.mean(), 1e-12)) / np.log(4)))
        gains, level = (1 + ratio * statistics.features.noise) ** -0.5, statistics.level
        if frame.sensing != self._sensing:
            self._sensing, self._norms = frame.sensing, {}
        if ratio not in self._norms:
            self._norms[ratio] = _norms(patterns, gains, filters)
        features = statistics.centred * gains
        projected, white = (
            sensing.from_blocks(patterns.adjoint(weights.astype(np.float32))).astype(np.float32)
            for weights in (features * gains, features / np.sqrt(patterns.energies))
        )
        rate = float(np.sum(gains**2)) / (sensing.block[0] * sensing.block[1])
        clutter = cv2.blur(white**2 / rate, filters.shape[:0:-1])
        # A floor, or the least blemish in an empty part of the scene would be a find.
        spread = np.sqrt(np.maximum(clutter, 0.1 * clutter.mean() + 1e-4 * level**2 + 1e-30))
        spread *= max(np.sqrt(rate * filters[0].size) + _SHRINKAGE, _CLEAR_PEAK / LEAST_SCORE)
        for kernel, norms in zip(filters, self._norms[ratio], strict=True):
            response = cv2.filter2D(projected, -1, kernel, borderType=cv2.BORDER_CONSTANT)
            yield sensing.crop(response / (spread * np.tile(norms, sensing.grid)))


def _norms(patterns: Matrix, gains: FloatArray, filters: FloatArray) -> FloatArray:
    """(k, h, w): the norm of each filter's whitened readings, for each place of its centre within a block."""
    block, count = patterns.block, len(patterns)
    # Many patterns are summed with random signs into fewer, which keeps the expected square of every reading.
    signs = np.random.default_rng(0).choice([-1, 1], count) * gains
    mixes = sparse.csr_array((signs, (np.arange(count) % _MOST_PROBES, np.arange(count))))
    size = [
        fft.next_fast_len(side + reach - 1, real=True) for side, reach in zip(block, filters.shape[1:], strict=True)
    ]
    spectra = fft.rfft2(filters[:, ::-1, ::-1], size)
    power = np.zeros((len(filters), *size), np.float32)
    step = max(1, _BATCH_VALUES // power.size)
    for start in range(0, mixes.shape[0], step):
        probes = patterns.adjoint(mixes[start : start + step].toarray()).reshape(-1, 1, *block).astype(np.float32)
        power += np.sum(fft.irfft2(fft.rfft2(probes, size) * spectra, size) ** 2, 0)
    # Every block shows the same patterns, so the parts of a filter that lie in other blocks fold back into one.
    rows, cols = (
        (np.arange(n) - reach // 2) % side for n, reach, side in zip(size, filters.shape[1:], block, strict=True)
    )
    folded = np.zeros((*block, len(filters)), np.float32)
    np.add.at(folded, np.ix_(rows, cols), np.moveaxis(power, 0, -1))
    return np.asarray(np.sqrt(np.maximum(folded, 1e-3 * folded.max() + 1e-30))).transpose(2, 0, 1)
