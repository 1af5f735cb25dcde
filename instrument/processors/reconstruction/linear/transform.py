"""Large blocks through matrix-free patterns, by conjugate gradients on the readings."""

import numpy as np

from .... import prior
from ....arrays import FloatArray
from ....sensing import Sensing, TransformMatrix, noise
from ....sensing.solvers import conjugate_gradients, transform_inverse
from .overlap import Solver
from .spectrum import block_features, level_and_contrast

_RTOL = 3e-3


def solver(sensing: Sensing, readings: FloatArray, variance: FloatArray) -> Solver:
    """The estimator that suits this frame's level, contrast and noise."""
    matrix = sensing.matrix
    assert isinstance(matrix, TransformMatrix)
    levels, shot_share = noise.separate(variance, sensing.flat_response)
    features, feature_noise, flat = block_features(matrix, readings)
    level, contrast = level_and_contrast(features, np.outer(levels, feature_noise), flat)
    # A floor far below the weakest feature keeps the preconditioner well conditioned for noise-free readings.
    ratios = np.maximum(levels / contrast, 1e-3 / feature_noise.max())
    profile = noise.profile(sensing.flat_response, shot_share)
    preconditioner = transform_inverse(matrix, matrix.basis.prior_variances(), ratios.mean() * profile)

    def to_blocks(weights: FloatArray) -> FloatArray:
        return prior.apply(matrix.transpose(weights).reshape(-1, *matrix.block)).reshape(len(weights), -1)

    def solve(values: FloatArray, centred: bool = False) -> FloatArray:
        mean = 0.0 if centred else level
        weights = conjugate_gradients(
            lambda rows: matrix.apply(to_blocks(rows)) + ratios[:, None] * profile * rows,
            values - mean * sensing.flat_response,
            preconditioner,
            _RTOL,
        )
        return sensing.from_blocks((to_blocks(weights) + mean).astype(np.float32))

    return solve
