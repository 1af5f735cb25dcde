"""A block's readings as uncorrelated features, and the scene's level and contrast as they show there."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from .... import prior
from ....arrays import FloatArray
from ....errors import InputError
from ....sensing import DenseMatrix, Matrix
from ....sensing.coefficients import Coefficients, coefficients


@dataclass(frozen=True, eq=False)
class Spectrum:
    """Over natural pictures each feature has variance 1, and reading noise of variance 1 adds `noise` to it."""

    to_features: FloatArray
    """(exposures, features), with the strongest feature first."""
    patterns: FloatArray
    """(features, h * w): what each feature measures."""
    noise: FloatArray
    flat: FloatArray
    """The features of a block of ones."""


@lru_cache(maxsize=4)
def spectrum(matrix: DenseMatrix, profile: bytes) -> Spectrum:
    """`profile` is the float64 noise of each exposure, relative to the others."""
    scale = np.frombuffer(profile)[:, None] ** -0.5
    whitened = matrix.values * scale
    correlated = prior.apply(whitened.reshape(-1, *matrix.block)).reshape(whitened.shape)
    powers, vectors = np.linalg.eigh(whitened @ correlated.T)
    if powers[-1] <= 0:
        raise InputError("The matrix is all zeros, so its readings say nothing about the scene.")
    keep = np.flatnonzero(powers > 1e-12 * powers[-1])[::-1]
    rotation = vectors[:, keep] / np.sqrt(powers[keep])
    patterns = rotation.T @ whitened
    return Spectrum(rotation * scale, patterns, 1 / powers[keep], patterns.sum(1))


def level_and_contrast(features: FloatArray, noise: FloatArray, flat: FloatArray) -> tuple[float, FloatArray]:
    """The scene's mean level, and each block's variance as a multiple of the prior's.

    `features` and their `noise` are (blocks, k). Taking both from the data makes the result independent of its units.
    """
    typical = noise.mean(0, dtype=np.float64)
    average = features.mean(0, dtype=np.float64)
    scatter = np.mean((features - average.astype(features.dtype)) ** 2, 0, dtype=np.float64)
    contrast = float((scatter + average**2).max())
    level, trust = 0.0, np.ones_like(typical)
    if not contrast:
        return level, np.ones(len(features))
    for _ in range(8):
        trust = contrast / (contrast + typical)
        # The small constant keeps the level at zero for patterns that cannot see it.
        level = float((trust * flat) @ average / ((trust * flat) @ flat + 1e-2))
        floor = 1e-4 * level**2 + 1e-2 * float(typical.min())
        excess = scatter + (average - level * flat) ** 2 - typical
        contrast = max(float(trust**2 @ excess / (trust @ trust)), floor, 1e-3 * contrast)
    weights = (trust**2 / (trust @ trust)).astype(features.dtype)
    by_block = ((features - (level * flat).astype(features.dtype)) ** 2 - noise) @ weights
    return level, np.maximum(by_block.astype(np.float64), contrast / 8)


def block_features(
    matrix: Matrix, readings: FloatArray, profile: FloatArray | None = None
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Each block's features, their noise for readings of variance `profile` or 1, and those of a flat block."""
    weights = (np.ones(len(matrix)) if profile is None else profile).tobytes()
    if not isinstance(matrix, DenseMatrix):
        return _transform_features(coefficients(matrix, weights), readings)
    found = spectrum(matrix, weights)
    return readings @ found.to_features, found.noise, found.flat


def _transform_features(found: Coefficients, readings: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """The coefficients of matrix-free patterns, which natural pictures leave only roughly uncorrelated."""
    values, variances = found.of(readings.astype(np.float64)), found.chosen(found.prior_variances)
    if not found.level_is_measured and found.common[~found.is_level].any():
        # The level is then the one that leaves the least detail.
        weights = found.common * ~found.is_level / variances
        values -= np.outer(values @ weights / (found.common @ weights), found.common)
    flat = found.is_level * found.matrix.block[0] * found.matrix.block[1]
    noise = np.maximum(found.noise + found.common_noise * found.common**2, found.noise.mean() / len(flat))
    return values / np.sqrt(variances), noise / variances, flat / np.sqrt(variances)
