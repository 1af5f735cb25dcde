"""Large blocks through matrix-free patterns, by conjugate gradients on the readings."""

import numpy as np

from .... import prior
from ....arrays import FloatArray
from ....sensing import Sensing, TransformMatrix, noise
from ....sensing.coefficients import DiagonalPrior, coefficients
from .overlap import Solver
from .spectrum import block_features, level_and_contrast

_RTOL = 3e-3


def solver(sensing: Sensing, readings: FloatArray, variance: FloatArray) -> Solver:
    """The estimator that suits this frame's level, contrast and noise."""
    matrix = sensing.matrix
    assert isinstance(matrix, TransformMatrix)
    levels, shot_share = noise.separate(variance, sensing.flat_response)
    profile = noise.profile(sensing.flat_response, shot_share)
    features, feature_noise, flat = block_features(matrix, readings, profile)
    level, contrast = level_and_contrast(features, np.outer(levels, feature_noise), flat)
    found = coefficients(matrix, profile.tobytes())
    diagonal = DiagonalPrior(found, found.prior_variances, (levels / contrast)[:, None])

    def covariance(blocks: FloatArray) -> FloatArray:
        return prior.apply(blocks.reshape(-1, *matrix.block)).reshape(blocks.shape)

    def solve(values: FloatArray, centred: bool = False) -> FloatArray:
        mean = 0.0 if centred else level
        blocks = diagonal.refined(covariance, values - mean * sensing.flat_response, _RTOL)
        return sensing.from_blocks((blocks + mean).astype(np.float32))

    return solve
