"""Corrections for large blocks, whose patterns are a fast transform."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
import torch
from scipy import fft

from ....arrays import FloatArray
from ....sensing import Sensing, TransformMatrix
from ....sensing.bases import basis
from ....sensing.coefficients import DiagonalPrior, coefficients
from ..start import Start
from .corrections import SHARP_VARIANCE, Corrector, one_by_one
from .coverage import Coverage

_PROBE_PIXELS = 2**17
# Of what is filled in between the readings, which every later stage improves. The readings are met regardless.
_RTOL = 0.15


class Model:
    def __init__(self, matrix: TransformMatrix) -> None:
        height, width = matrix.block
        cosines = basis("cosine", matrix.block)
        self.cosine_variances = cosines.prior_variances() / cosines.energies()
        found = coefficients(matrix, np.ones(len(matrix)).tobytes())
        power = found.chosen(found.prior_variances / found.energies) / (height * width)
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
    ridge = sensing.regularised(statistics.relative_variance, SHARP_VARIANCE**0.5)
    weighted = coefficients(sensing.matrix, statistics.profile.tobytes())
    diagonal = DiagonalPrior(weighted, weighted.prior_variances, statistics.ratios[:, None])

    def covariance(blocks: FloatArray) -> FloatArray:
        """The prior, taken as diagonal in cosines, which is several times quicker and nearly true."""
        cosines = fft.dctn(blocks.reshape(-1, *sensing.block), axes=(1, 2))
        return np.asarray(fft.idctn(cosines * found.cosine_variances, axes=(1, 2)).reshape(blocks.shape))

    def correct(picture: FloatArray) -> FloatArray:
        smooth = diagonal.refined(covariance, frame.readings - sensing.forward(picture), _RTOL)
        return np.stack([sensing.from_blocks(smooth), ridge(frame.readings, picture) - picture], dtype=np.float32)

    return correct
