"""The matrix of least nuclear norm within second-order cone constraints, by ADMM."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from ...core import FloatArray, InputError, Progress, ignore

"""Told the number of steps so far, and the share by which the worst constraint is missed."""

_MOST_STEPS = 2000
_RELAXATION = 1.7
_NORM_PENALTY = 6.0
_CONE_PENALTY = 0.2


@dataclass(frozen=True, eq=False)
class ConeProblem:
    """Minimise tau |X|_* + |X|_F² / 2, where row i of gains (X - I) covariance^½ is no longer than limits[i]."""

    gains: FloatArray
    """(constraints, n)"""
    covariance: FloatArray
    """(n, n)"""
    limits: FloatArray
    """(constraints,), all positive."""
    tau: float

    def usage(self, matrix: FloatArray) -> FloatArray:
        """Each constraint's length as a share of its limit."""
        errors = self.gains @ matrix - self.gains
        return np.asarray(np.sqrt(((errors @ self.covariance) * errors).sum(1)) / self.limits)


def solve(problem: ConeProblem, tolerance: float = 0.003, progress: Progress = ignore) -> FloatArray:
    """X, with every constraint met within the share `tolerance`.

    The norm and the cones each get a copy of X. In the singular vectors of the gains and the eigenvectors of the
    covariance, the step that reconciles the copies is a division, however badly those two are conditioned.
    """
    left, strengths, right = np.linalg.svd(problem.gains / problem.limits[:, None], full_matrices=False)
    variances, axes = np.linalg.eigh(problem.covariance)
    scales = np.outer(strengths, np.sqrt(variances.clip(0))).astype(np.float32)
    identity, left = (right @ axes).astype(np.float32), left.astype(np.float32)
    norm_penalty, cone_penalty = _NORM_PENALTY * problem.tau, _CONE_PENALTY * problem.tau
    # Each copy is kept as one array: its value plus its scaled multiplier.
    norm_state, earlier = np.zeros_like(identity), np.zeros_like(identity)
    cone_state = np.zeros((len(left), len(axes)), np.float32)
    for step in range(1, _MOST_STEPS + 1):
        low_rank = _shrunk(norm_state, problem.tau / norm_penalty) * (norm_penalty / (1 + norm_penalty))
        inside = cone_state / np.maximum(np.linalg.norm(cone_state, axis=1, keepdims=True), 1)
        pulled = norm_penalty * (2 * low_rank - norm_state - identity)
        pulled += cone_penalty * scales * (left.T @ (2 * inside - cone_state))
        error = pulled / (norm_penalty + cone_penalty * scales**2)
        apart = error + identity - low_rank
        norm_state += _RELAXATION * apart
        cone_state += _RELAXATION * (left @ (scales * error) - inside)
        if step % 10 == 0:
            missed = float(np.linalg.norm(left @ (scales * (low_rank - identity)), axis=1).max()) - 1
            progress(f"constraints met within {max(missed, 0.0):.1%}", step, 0)
            if np.max([missed, np.linalg.norm(apart), np.linalg.norm(low_rank - earlier) / 10]) <= tolerance:
                return np.asarray(right.T @ low_rank @ axes.T)
            earlier = low_rank
    raise InputError("The design did not converge. Give more varied pictures, or use the whole-frame design.")


def _shrunk(matrix: FloatArray, threshold: float) -> FloatArray:
    """With `threshold` taken off every singular value. Only the few above it need be found."""
    squares, vectors = eigh(matrix @ matrix.T, subset_by_value=(threshold**2, np.inf))
    return np.asarray((vectors * (1 - threshold / np.sqrt(squares))) @ (vectors.T @ matrix))
