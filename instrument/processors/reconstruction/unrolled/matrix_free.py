"""Corrections for large blocks, whose patterns are a fast transform."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
import torch
from scipy import fft

from ....arrays import FloatArray
from ....sensing import Sensing, TransformMatrix
from ....sensing.bases import basis
from ....sensing.solvers import conjugate_gradients, transform_inverse
from ..start import Start
from .corrections import SHARP_VARIANCE, Corrector, one_by_one
from .coverage import Coverage

_PROBE_PIXELS = 2**17
# Loose, because every later stage corrects what is left.
_RTOL = 0.15


class Model:
    def __init__(self, matrix: TransformMatrix) -> None:
        height, width = matrix.block
        self.variances = matrix.basis.prior_variances()
        cosines = basis("cosine", matrix.block)
        self.cosine_variances = cosines.prior_variances() / cosines.energies()
        power = (self.variances / matrix.basis.energies()).ravel()[matrix.functions] / (height * width)
        # What the patterns keep of white noise shows which frequencies they see.
        count = -(-_PROBE_PIXELS // (height * width))
        sensing = Sensing.ideal(matrix, (count * height, width))
        probe = np.random.default_rng(0).standard_normal(sensing.shape, np.float32)
        readings = sensing.forward(probe)
        kept = sensing.regularised(np.zeros_like(readings), 1.0)(readings, np.zeros_like(probe))
        self.coverage = Coverage.of(power, kept.reshape(count, height, width) / np.sqrt(count))

    def corrector(self, starts: Sequence[Start], device: torch.device) -> Corrector:
        return one_by_one([_corrector(self, start) for start in starts])


model = lru_cache(maxsize=4)(Model)


def _corrector(found: Model, start: Start) -> Callable[[FloatArray], FloatArray]:
    frame, sensing, statistics = start.blocks, start.blocks.sensing, start.statistics
    assert isinstance(sensing.matrix, TransformMatrix)
    noise = statistics.relative_variance
    ridge = sensing.regularised(noise, SHARP_VARIANCE**0.5)
    # A floor far below the weakest feature keeps the preconditioner well conditioned for noise-free readings.
    noise = np.maximum(noise, 1e-3 / statistics.feature_noise.max())
    preconditioner = transform_inverse(sensing.matrix, found.variances, noise.mean(0))

    def smoothed(weights: FloatArray) -> FloatArray:
        """The prior, taken as diagonal in cosines, which is several times quicker and nearly true."""
        blocks = sensing.matrix.transpose(weights).reshape(-1, *sensing.block)
        blocks = fft.idctn(fft.dctn(blocks, axes=(1, 2)) * found.cosine_variances, axes=(1, 2))
        return np.asarray(blocks.reshape(len(weights), -1))

    def correct(picture: FloatArray) -> FloatArray:
        misfit = (frame.readings - sensing.forward(picture)).astype(np.float64)
        weights = conjugate_gradients(
            lambda rows: sensing.matrix.apply(smoothed(rows)) + noise * rows, misfit, preconditioner, _RTOL
        )
        smooth = sensing.from_blocks(smoothed(weights))
        return np.stack([smooth, ridge(frame.readings, picture) - picture], dtype=np.float32)

    return correct
