"""The design of Kulkarni's dissertation, chapter 4: the fewest patterns that keep a block's integral within limits."""

from dataclasses import dataclass
from importlib.resources import files

import numpy as np

from ...core import FloatArray, InputError, Progress, Shape, check_limit, ignore
from . import nuclear
from .design import Design, extended, fixed_signs, integrate, least_squares_dual, mean_pattern, prior_covariance
from .patches import patch_covariance
from .wavelet_prior import fit_shape, limit_for, wavelet_basis

READY_BLOCK = (32, 32)
PROBABILITY = 0.95
_COMPONENTS = 10
_TAU = 10.0
_MOST_PIXELS = 40 * 40


@dataclass(frozen=True, eq=False)
class PublishedSolution:
    design: Design
    """At the solution's own rank, with the strongest patterns first."""
    beta: float
    """The fitted shape of the prior; 1 is Gaussian."""
    limits: FloatArray
    """(h, w): the distortion of the integral image that is allowed at each place."""
    missed: float
    """The share by which the worst constraint is missed."""


def check_published_block(block: Shape) -> None:
    remedy = "Use a block of at most 40x40, or the whole-frame design."
    check_limit("The number of pixels in a block of the published design", block[0] * block[1], _MOST_PIXELS, remedy)
    if block[0] * block[1] < 2 * _COMPONENTS:
        raise InputError(f"The published design needs a block of at least {2 * _COMPONENTS} pixels, such as 8x8.")


def cone_problem(patches: FloatArray, block: Shape) -> tuple[nuclear.ConeProblem, float, FloatArray]:
    """Problem 4.11 in the wavelet detail coefficients, with the fitted beta and the distortion limits (h * w,)."""
    basis = wavelet_basis(block)[1:]
    coefficients = patches @ basis.T.astype(patches.dtype)
    covariance = basis @ patch_covariance(patches) @ basis.T
    beta = fit_shape(coefficients)
    # The mean is one of the principal components whose distortion sets the limits.
    minor = np.linalg.eigh(covariance)[1][:, : 1 - _COMPONENTS]
    gains = integrate(basis, block).T
    distortions = coefficients @ (gains @ minor @ minor.T).T.astype(patches.dtype)
    limits = np.quantile(np.abs(distortions), PROBABILITY, axis=0).astype(np.float64)
    # The last place is the block's total, which the mean gives exactly.
    if limits[:-1].min() <= 1e-5 * np.sqrt(np.trace(covariance)):
        raise InputError("The pictures are too plain to set limits from. Give more varied ones.")
    problem = nuclear.ConeProblem(gains[:-1], covariance, limits[:-1] / limit_for(PROBABILITY, beta), _TAU)
    return problem, beta, limits


def solve_published(block: Shape, patches: FloatArray, progress: Progress = ignore) -> PublishedSolution:
    """Fitted to `patches` (k, h * w). A 32x32 block takes under a minute."""
    check_published_block(block)
    problem, beta, limits = cone_problem(patches, block)
    left, values, right = np.linalg.svd(nuclear.solve(problem, progress=progress))
    rank = np.count_nonzero(values > 1e-5 * values[0])
    patterns, dual = (np.sqrt(values[:rank, None]) * vectors[:rank] for vectors in (right, left.T))
    missed = float(problem.usage(dual.T @ patterns).max()) - 1
    basis = wavelet_basis(block)[1:]
    signs = fixed_signs(patterns @ basis)
    patterns, dual = (np.vstack([mean_pattern(block), signs * rows @ basis]) for rows in (patterns, dual))
    return PublishedSolution(Design(patterns, dual, block), beta, limits.reshape(block), max(missed, 0.0))


def ready_published() -> Design:
    """The solution for 32x32 blocks that comes with muxcam."""
    with (files(__package__) / "published32.npy").open("rb") as file:
        patterns, dual = np.load(file).astype(np.float64)
    return Design(patterns, dual, READY_BLOCK)


def at_rank(design: Design, count: int) -> Design:
    """The strongest `count` patterns with their dual. Past the design's own rank, the prior chooses the rest."""
    if count <= len(design.patterns):
        return Design(design.patterns[:count], design.dual[:count], design.block)
    covariance = prior_covariance(design.block)
    patterns = extended(design.patterns, count, covariance, np.ones(design.block))
    return Design(patterns, least_squares_dual(patterns, covariance), design.block)
