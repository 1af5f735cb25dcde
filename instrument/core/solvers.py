"""What each kind of matrix gives for solving its blocks, and conjugate gradients."""

from collections.abc import Callable
from statistics import harmonic_mean
from typing import Protocol

import numpy as np

from ...drivers.arrays import FloatArray
from ...drivers.errors import InputError

Operator = Callable[[FloatArray], FloatArray]
_MOST_STEPS = 5000


class Features(Protocol):
    """A block's readings as k uncorrelated features, each of variance 1 over natural pictures."""

    noise: FloatArray
    """(k,): the variance that readings of level 1 add to each."""
    flat: FloatArray
    """(k,): the features of a block of ones."""

    @property
    def power(self) -> FloatArray:
        """(k,): the variance per pixel that each explains."""

    def of(self, readings: FloatArray) -> FloatArray:
        """(blocks, exposures) to (blocks, k)."""

    def adjoint(self, values: FloatArray) -> FloatArray: ...

    def of_blocks(self, blocks: FloatArray) -> FloatArray:
        """(blocks, h * w) to (blocks, k), in float32."""

    def blocks(self, values: FloatArray) -> FloatArray:
        """The reverse: plain blocks that have these features."""


class BlockSolver(Protocol):
    """For blocks of covariance C, read by a matrix A with noise of covariance N. K = A C Aᵀ + N."""

    exact: bool
    """Whether `weights` is K⁻¹, and not only a preconditioner for it."""

    @property
    def noise(self) -> FloatArray:
        """(blocks, exposures): the diagonal of N, with a floor for rounding, and 0 where a reading is missing."""

    @property
    def factors(self) -> tuple[FloatArray, FloatArray, FloatArray] | None:
        """(V, g, P), if the whole solve is ((r @ V) * g) @ P, which another array library can then do."""

    def weights(self, residual: FloatArray) -> FloatArray:
        """K⁻¹ r for each row r, (blocks, exposures), up to a part that Aᵀ removes."""

    def __call__(self, residual: FloatArray, rough: bool = False) -> FloatArray:
        """The posterior mean C Aᵀ K⁻¹ r, (blocks, h * w). `rough` saves time on what the readings leave open."""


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
