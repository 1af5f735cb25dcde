"""Conjugate gradients, and the preconditioner for matrix-free patterns."""

from collections.abc import Callable
from statistics import harmonic_mean

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from ..arrays import FloatArray
from .matrices import TransformMatrix

Operator = Callable[[FloatArray], FloatArray]
_MOST_STEPS = 1000


def conjugate_gradients(
    operator: Operator, target: FloatArray, preconditioner: Operator, rtol: float, rms: float = 0.0
) -> FloatArray:
    """Solve operator(x) = target, for arrays of any shape, until the preconditioned residual has fallen by `rtol`.

    It also stops once that residual, which estimates the solution's error, is below `rms`.
    SciPy's stops on the plain residual, which the patterns' pedestal dominates long before the detail is right.
    """
    solution = np.zeros_like(target)
    residual = target.copy()
    direction = smoothed = preconditioner(residual)
    error = first_error = float(np.vdot(residual, direction))
    steps: list[float] = []
    while error > rtol**2 * first_error and len(steps) < _MOST_STEPS:
        if steps and np.vdot(smoothed, smoothed) < rms**2 * smoothed.size:
            # The next direction is already paid for, and steps are much alike in length.
            return solution + harmonic_mean(steps) * direction
        image = operator(direction)
        steps.append(step := error / float(np.vdot(direction, image)))
        solution += step * direction
        residual -= step * image
        smoothed = preconditioner(residual)
        error, previous = float(np.vdot(residual, smoothed)), error
        direction = smoothed + (error / previous) * direction
    return solution


def transform_inverse(matrix: TransformMatrix, signal: FloatArray, noise: FloatArray) -> Operator:
    """Applies the inverse of mix diag(signal) mixᵀ + diag(noise) to each row of its argument.

    `signal` (h, w) is the variance of each basis coefficient, and `noise` (exposures,) that of each reading.
    """
    scaled = sparse.diags_array(1 / noise) @ matrix.mix
    inner = sparse.diags_array(1 / signal.ravel()[matrix.functions]) + matrix.mix.T @ scaled
    # The all-ones function couples with every other, so it goes last or the factors fill in.
    order = np.argsort(matrix.functions == 0, kind="stable")
    factor = splu(sparse.csc_array(inner[order][:, order]), permc_spec="NATURAL", diag_pivot_thresh=0)
    scaled = scaled[:, order]
    return lambda rows: rows / noise - (scaled @ factor.solve(scaled.T @ rows.T)).T
