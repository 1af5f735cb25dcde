"""What a frame's readings say about its scene and its noise. Methods that work from these need no fixed units."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ... import prior
from ...arrays import FloatArray
from ...frame import Frame
from ...sensing import DenseMatrix, noise
from .linear.spectrum import block_features, level_and_contrast, spectrum

_FLOAT32_ERROR = 2e-7


@dataclass(frozen=True, eq=False)
class Statistics:
    level: float
    """The scene's mean."""
    contrast: FloatArray
    """(blocks,): each block's variance, as a multiple of the prior's."""
    ratios: FloatArray
    """(blocks,): the variance of a block's readings, over its contrast."""
    profile: FloatArray
    """(exposures,): how that variance is shared among the exposures."""
    feature_noise: FloatArray
    """(features,): the noise of each uncorrelated feature of a block, relative to its signal, at a ratio of 1."""
    detail: float
    """The power of the weakest fifth of the features, noise included, over that of all. Photographs give about 1."""

    @property
    def spread(self) -> float:
        """The standard deviation of the scene."""
        return float(np.sqrt(self.contrast.mean() * prior.VARIANCE))

    @property
    def relative_variance(self) -> FloatArray:
        """(blocks, exposures): of each reading, as if every block had the prior's contrast."""
        return np.outer(self.ratios, self.profile)

    @property
    def gains(self) -> FloatArray:
        """(blocks, features): the share of each feature that is signal."""
        return 1 / (1 + np.outer(self.ratios, self.feature_noise))


def measure(frame: Frame) -> Statistics:
    """Of a grey frame of ideal block sums."""
    sensing = frame.sensing
    levels, shot_share = noise.separate(frame.uncertainty(), sensing.flat_response)
    levels = levels.astype(np.float64) + (_FLOAT32_ERROR * float(np.abs(frame.readings).max())) ** 2
    profile = noise.profile(sensing.flat_response, shot_share)
    features, feature_noise, flat = block_features(sensing.matrix, frame.readings, profile)
    level, contrast = level_and_contrast(features, np.outer(levels, feature_noise), flat)
    power = np.mean((features - level * flat) ** 2, 0)
    detail = power[feature_noise >= np.quantile(feature_noise, 0.8)].mean() / power.mean() if power.any() else 0.0
    return Statistics(level, contrast, levels / contrast, profile, feature_noise, float(detail))


@lru_cache(maxsize=4)
def feature_pictures(matrix: DenseMatrix, profile: bytes) -> FloatArray:
    """(features, h * w): the likeliest block, given that one feature of `spectrum` is 1 and the others are 0."""
    patterns = spectrum(matrix, profile).patterns
    return prior.apply(patterns.reshape(-1, *matrix.block)).reshape(patterns.shape).astype(np.float32)
