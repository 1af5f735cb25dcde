"""All that the network is told about a frame: where to start, how noisy that is, and how to agree with the readings."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from .... import prior
from ....arrays import FloatArray
from ....frame import Frame
from ....sensing import DenseMatrix
from ..start import Start
from . import dense, matrix_free
from .corrections import Corrector, for_coarse_sensor
from .coverage import BANDS, Coverage

DESCRIPTION_SIZE = 3 + BANDS
_CPU = torch.device("cpu")
# The network has met nothing beyond these, so it is told of the nearest case that it knows.
_RATES = (0.005, 0.9)
_USEFUL_RATES = (0.001, 0.9)
_NOISE_SHARES = (1e-4, 0.25)


@dataclass(frozen=True, eq=False)
class Evidence:
    """One frame, ready for the network."""

    start: Start
    model: dense.Model | matrix_free.Model

    @classmethod
    def of(cls, frame: Frame) -> "Evidence":
        start, matrix = Start.of(frame), frame.sensing.matrix
        if isinstance(matrix, DenseMatrix):
            return cls(start, dense.model(matrix, start.statistics.profile.tobytes()))
        return cls(start, matrix_free.model(matrix))


@dataclass(frozen=True)
class Guide:
    start: Tensor
    """(batch, height, width)."""
    noise: Tensor
    """The standard deviation of the noise in `start`, at each pixel."""
    description: Tensor
    """(batch, DESCRIPTION_SIZE): the rate, the noise, and how much of each band of frequencies the patterns see."""
    sharp_gain: Tensor
    """(batch,): brings the smallest change to about the size of the error that caused it."""
    corrector: Corrector


def guide(batch: Sequence[Evidence], device: torch.device = _CPU) -> Guide:
    """For frames that share their sensing and their model."""

    def tensor(values: object) -> Tensor:
        return torch.tensor(np.asarray(values), dtype=torch.float32, device=device)

    starts, model = [each.start for each in batch], batch[0].model
    descriptions, sharp_gains, noises = zip(*(_describe(start, model.coverage) for start in starts), strict=True)
    pictures = tensor([start.picture for start in starts])
    corrector = for_coarse_sensor(starts) if starts[0].coarse else model.corrector(starts, device)
    return Guide(pictures, tensor(noises), tensor(descriptions), tensor(sharp_gains), corrector)


def _describe(start: Start, coverage: Coverage) -> tuple[list[float], float, FloatArray]:
    sensing, gains = start.blocks.sensing, start.statistics.gains
    pixels = sensing.block[0] * sensing.block[1]
    passed = (gains * (1 - gains)) @ coverage.feature_power
    rate = np.clip(gains.shape[1] / pixels, *_RATES)
    useful = np.clip(gains.sum(1).mean() / pixels, *_USEFUL_RATES)
    noise_share = np.clip(passed.mean() / prior.VARIANCE + _NOISE_SHARES[0], *_NOISE_SHARES)
    # Centred and scaled to about ±2.
    logs = [np.log(rate) + 2.5, np.log(useful + 1e-4) + 2.8, np.log(noise_share) / 2 + 3.5]
    spread = np.sqrt(passed * start.statistics.contrast).astype(np.float32)
    noise = sensing.from_blocks(np.repeat(spread[:, None], pixels, 1))
    return [*logs, *(3 * np.sqrt(coverage.bands) - 1.5)], float((useful + 0.005) ** -0.5), noise
