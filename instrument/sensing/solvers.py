"""Conjugate gradients."""

from collections.abc import Callable
from statistics import harmonic_mean

import numpy as np

from ..arrays import FloatArray
from ..errors import InputError

Operator = Callable[[FloatArray], FloatArray]
_MOST_STEPS = 5000


class ConvergenceError(InputError):
    """A solve stopped short of its tolerance, so its picture would not agree with the readings."""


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
    while error > rtol**2 * first_error:
        if len(steps) == _MOST_STEPS:
            raise ConvergenceError(
                f"No picture that fits the readings was found in {_MOST_STEPS:,} steps. Their variance is probably far "
                "too small for these patterns. Give the true noise."
            )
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
