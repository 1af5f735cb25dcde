"""All that the network is told about a frame: where to start, how noisy that is, and what the patterns see."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import torch
from scipy import fft
from torch import Tensor

from ....core import FloatArray, Matrix, Posterior, prior
from .corrections import Corrector, corrector

_EDGES_CYCLES_PER_PX = (1 / 32, 1 / 16, 1 / 8, 1 / 4)
_OCTAVES = len(_EDGES_CYCLES_PER_PX) + 1
DESCRIPTION_SIZE = 3 + _OCTAVES
# The network has met nothing beyond these, so it is told of the nearest case that it knows.
_RATES = (0.005, 0.9)
_USEFUL_RATES = (0.001, 0.9)
_NOISE_SHARES = (1e-4, 0.25)


class Coverage:
    """Which spatial frequencies a set of patterns sees."""

    def __init__(self, matrix: Matrix, profile: bytes) -> None:
        self.feature_power = matrix.features(np.frombuffer(profile)).power
        energy = (fft.dctn(matrix.span(np.frombuffer(profile)), axes=(1, 2), norm="ortho") ** 2).sum(0)
        frequency = np.hypot(*(np.indices(energy.shape) / (2 * np.reshape(energy.shape, (2, 1, 1)))))
        octave = np.digitize(frequency, _EDGES_CYCLES_PER_PX).ravel()
        # An octave that is empty in a small block takes the mean of all.
        total = np.bincount(octave, energy.ravel(), _OCTAVES) + 1e-3 * energy.mean()
        self.octaves = (total / (np.bincount(octave, None, _OCTAVES) + 1e-3)).clip(0, 1)
        """The share of each that lies in the span of the patterns."""
        axes = [axis for axis in (energy[1:, 0], energy[0, 1:]) if axis.size]
        seen = [np.average(axis, weights=1 / np.arange(1, axis.size + 1)) + 1e-9 for axis in axes]
        self.balance = float(min(seen, default=1) / max(seen, default=1))
        """How well the patterns see changes along the worse axis, over how well they see them along the better."""


_coverage = lru_cache(maxsize=4)(Coverage)


def coverage_of(posterior: Posterior) -> Coverage:
    """Frames can go through the network together if this is the same."""
    return _coverage(posterior.statistics.matrix, posterior.statistics.noise.profile.tobytes())


@dataclass(frozen=True)
class Conditioning:
    start: Tensor
    """(batch, height, width): the linear estimate."""
    noise: Tensor
    """The standard deviation of the noise in `start`, at each pixel."""
    description: Tensor
    """(batch, DESCRIPTION_SIZE): the rate, the noise, and how much of each octave the patterns see."""
    sharp_gain: Tensor
    """(batch,): brings the smallest change to about the size of the error that caused it."""
    corrector: Corrector

    @classmethod
    def of(cls, batch: Sequence[Posterior], device: torch.device) -> "Conditioning":
        columns = [each.canvas for each in batch], *zip(*map(_describe, batch), strict=True)
        start, noise, description, gain = (torch.tensor(np.array(each, np.float32), device=device) for each in columns)
        return cls(start, noise, description, gain, corrector(batch, device))

    def seen_through(self, mirror: Callable[[Tensor], Tensor]) -> "Conditioning":
        """For pictures that have gone through `mirror`, which is its own inverse."""

        def correct(pictures: Tensor) -> tuple[Tensor, Tensor]:
            smooth, sharp = self.corrector(mirror(pictures))
            return mirror(smooth), mirror(sharp)

        return replace(self, start=mirror(self.start), noise=mirror(self.noise), corrector=correct)


def _describe(posterior: Posterior) -> tuple[FloatArray, list[float], float]:
    sensing, gains, coverage = posterior.blocks.sensing, posterior.statistics.gains, coverage_of(posterior)
    pixels = sensing.block[0] * sensing.block[1]
    passed = (gains * (1 - gains)) @ coverage.feature_power
    rate = np.clip(gains.shape[1] / pixels, *_RATES)
    useful = np.clip(gains.sum(1).mean() / pixels, *_USEFUL_RATES)
    noise_share = np.clip(passed.mean() / prior.VARIANCE + _NOISE_SHARES[0], *_NOISE_SHARES)
    # Centred and scaled to about ±2.
    logs = [np.log(rate) + 2.5, np.log(useful + 1e-4) + 2.8, np.log(noise_share) / 2 + 3.5]
    spread = np.sqrt(passed * posterior.statistics.contrast).astype(np.float32)
    noise = sensing.from_blocks(np.repeat(spread[:, None], pixels, 1))
    return noise, [*logs, *(3 * np.sqrt(coverage.octaves) - 1.5)], float((useful + 0.005) ** -0.5)
