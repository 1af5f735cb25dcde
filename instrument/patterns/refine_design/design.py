"""Patterns with their dual, and the algebra that both designs share."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from ...core import FloatArray, Shape, prior


@dataclass(frozen=True, eq=False)
class Design:
    """A block x is estimated as dual.T @ patterns @ x. The first pattern is constant, and measures the mean."""

    patterns: FloatArray
    """(m, h * w)"""
    dual: FloatArray
    """(m, h * w)"""
    block: Shape


def integrate(rows: FloatArray, block: Shape) -> FloatArray:
    """The integral image of each row of (k, h * w)."""
    return rows.reshape(-1, *block).cumsum(1).cumsum(2).reshape(rows.shape)


def mean_pattern(block: Shape) -> FloatArray:
    """(1, h * w), of length 1."""
    return np.full((1, block[0] * block[1]), (block[0] * block[1]) ** -0.5)


def prior_covariance(block: Shape) -> FloatArray:
    rows, cols = (np.subtract.outer(axis, axis) for axis in np.indices(block, float).reshape(2, -1))
    return prior.covariance(rows, cols)


def least_squares_dual(patterns: FloatArray, covariance: FloatArray) -> FloatArray:
    """The dual with the least error that also gets a flat block right. The first pattern must be `mean_pattern`."""
    mean, detail = patterns[:1], patterns[1:] - patterns[1:].mean(1, keepdims=True)
    correlated = detail @ covariance
    correlated -= correlated.mean(1, keepdims=True)
    return np.vstack([mean, np.linalg.solve(correlated @ detail.T, correlated)])


def extended(patterns: FloatArray, count: int, covariance: FloatArray, weights: FloatArray) -> FloatArray:
    """`patterns`, then the orthonormal rows that most reduce the integral image's squared error, `count` in all.

    `weights` (h, w) says how much the error at each place counts.
    """
    if count == len(patterns):
        return patterns
    block, scale = (weights.shape[0], weights.shape[1]), np.sqrt(weights.ravel())
    correlated = patterns @ covariance
    unseen = covariance - correlated.T @ np.linalg.solve(correlated @ patterns.T, correlated)
    errors = integrate(integrate(unseen, block).T, block) * np.outer(scale, scale)
    _, vectors = eigh(errors, subset_by_index=(len(errors) - count + len(patterns), len(errors) - 1))
    # Measuring the largest error directly takes the transpose of the integral, which sums from the far corner.
    wanted = integrate((vectors.T[::-1] * scale)[:, ::-1], block)[:, ::-1]
    rows = np.linalg.qr(np.vstack([patterns, wanted]).T)[0].T[len(patterns) :]
    return np.vstack([patterns, rows * fixed_signs(rows)])


def fixed_signs(rows: FloatArray) -> FloatArray:
    """(k, 1) signs that make rows the same on every machine, whichever way a solver turned them."""
    return np.asarray(np.where(rows @ np.random.RandomState(0).rand(rows.shape[1], 1) < 0, -1.0, 1.0))
