"""What a frame's readings say about its scene and its noise. Methods that work from these need no fixed units."""

from functools import cached_property

import numpy as np

from ....drivers.arrays import FloatArray
from .. import prior
from ..matrices import Matrix
from ..noise import Noise

_FLOAT32_ERROR = 2e-7
# Added to the information on the level, which keeps it at zero for patterns that cannot see it.
LEVEL_PRECISION = 1e-2


class Statistics:
    """The empirical Bayes fit of a scene x ~ N(level, contrast C), where C is the prior's covariance, to block sums."""

    level: float
    """The scene's mean."""
    contrast: FloatArray
    """(blocks,): each block's variance, as a multiple of the prior's."""

    def __init__(self, matrix: Matrix, readings: FloatArray, variance: FloatArray) -> None:
        self.matrix, noise = matrix, matrix.noise(variance)
        self.features = matrix.features(noise.profile)
        usual = readings if noise.excess is None else np.where(noise.excess > 0, 0, readings)
        # Dividing by the largest reading keeps amperes and raw counts alike within float32.
        self._unit = float(np.abs(usual).max()) or 1.0
        self._noise = noise.plus((_FLOAT32_ERROR * self._unit) ** 2)
        self.readings = readings
        """With each outlier replaced by its likeliest value, so that all have the usual noise."""
        if noise.excess is None:
            self._fit()
            return
        flat = np.where(noise.excess > 0, 0, matrix.flat_response)
        self.level = float(np.vdot(flat, usual) / (np.vdot(flat, flat) + matrix.energies.sum()))
        power = np.mean((usual - self.level * flat) ** 2) / (matrix.energies.mean() * prior.VARIANCE)
        self.contrast = np.full(len(readings), power + 1e-4 * self.level**2 or 1.0)
        for _ in range(3):
            self.readings = self._noise.completed(readings, matrix.apply(self.blockwise(readings, rough=True)))
            self._fit()

    @property
    def spread(self) -> float:
        """The standard deviation of the scene."""
        return float(np.sqrt(self.contrast.mean() * prior.VARIANCE))

    @property
    def noise(self) -> Noise:
        """Of each reading, as if every block had the prior's contrast."""
        return self._noise.over(self.contrast)

    @property
    def usual_variance(self) -> FloatArray:
        """Of `readings`."""
        return np.outer(self._noise.levels, self._noise.profile)

    @cached_property
    def gains(self) -> FloatArray:
        """(blocks, features): the share of each feature that is signal."""
        return 1 / (1 + np.outer(self.noise.levels, self.features.noise))

    @property
    def detail(self) -> float:
        """The power of the weakest fifth of the features, noise included, over that of all. Photographs give 1."""
        noise, power = self.features.noise, np.mean(self.centred**2, 0)
        return float(power[noise >= np.quantile(noise, 0.8)].mean() / power.mean()) if power.any() else 0.0

    @property
    def centred(self) -> FloatArray:
        """(blocks, features), less those of the level, in units of the largest reading."""
        return np.asarray(self._values - self.level / self._unit * self.features.flat)

    def blockwise(self, readings: FloatArray, rough: bool = False) -> FloatArray:
        """(blocks, h * w): the posterior mean of each block, from its own readings alone."""
        residual = (readings - self.level * self.matrix.flat_response).astype(np.float32)
        return self.matrix.solver(self.noise, natural=True)(residual, rough) + self.level

    def smallest_change(self, residual: FloatArray, variance: float) -> FloatArray:
        """(blocks, h * w) that explain `residual`, if their pixels are independent with this times the contrast."""
        return self.matrix.solver(self.noise.over(variance))(residual)

    def _fit(self) -> None:
        self._values = self.features.of(self.readings / np.float32(self._unit))
        noise = np.outer(self._noise.levels / self._unit**2, self.features.noise).astype(self._values.dtype)
        level, contrast = _level_and_contrast(self._values, noise, self.features.flat)
        self.level, self.contrast = level * self._unit, contrast * self._unit**2


def _level_and_contrast(features: FloatArray, noise: FloatArray, flat: FloatArray) -> tuple[float, FloatArray]:
    """Maximises the likelihood of `features` (blocks, k) ~ N(level flat, contrast + noise), by Fisher scoring."""
    typical = noise.mean(0, dtype=np.float64)
    average = features.mean(0, dtype=np.float64)
    scatter = np.mean((features - average.astype(features.dtype)) ** 2, 0, dtype=np.float64)
    contrast = float((scatter + average**2).max())
    level, gains = 0.0, np.ones_like(typical)
    if not contrast:
        return level, np.ones(len(features))
    for _ in range(8):
        gains = contrast / (contrast + typical)
        level = float((gains * flat) @ average / ((gains * flat) @ flat + LEVEL_PRECISION))
        floor = 1e-4 * level**2 + 1e-2 * float(typical.min())
        excess = scatter + (average - level * flat) ** 2 - typical
        contrast = max(float(gains**2 @ excess / (gains @ gains)), floor, 1e-3 * contrast)
    weights = (gains**2 / (gains @ gains)).astype(features.dtype)
    by_block = ((features - (level * flat).astype(features.dtype)) ** 2 - noise) @ weights
    # One block's own estimate is noisy, and too little contrast erases detail.
    return level, np.maximum(by_block.astype(np.float64), contrast / 8)
