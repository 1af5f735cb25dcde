"""Both ReFInE designs, the solver against CVXPY, and the probability bound against sampling."""

import numpy as np
import pytest
from scipy import stats

from muxcam.instrument import InputError, patterns, sense
from muxcam.instrument.patterns import refine_design
from muxcam.instrument.patterns.refine_design import nuclear, wavelet_prior
from muxcam.instrument.patterns.refine_design.design import integrate, prior_covariance
from muxcam.instrument.patterns.refine_design.published import PROBABILITY, cone_problem
from muxcam.instrument.patterns.refine_design.whole_frame import error_weights
from muxcam.instrument.processors.integral import IntegralImage, integral_image
from support import photo

BLOCK = (8, 8)


def patches_of(block):
    return refine_design.sample_patches((photo(72, name=name) for name in ("camera", "aero", "ascent")), 3, block)


@pytest.fixture(scope="module")
def solution():
    return refine_design.solve_published(BLOCK, patches_of(BLOCK))


@pytest.mark.parametrize("block", [(8, 8), (6, 12), (5, 7)])
def test_the_wavelet_basis_is_orthonormal_and_starts_with_the_mean(block):
    basis = wavelet_prior.wavelet_basis(block)
    np.testing.assert_allclose(basis @ basis.T, np.eye(len(basis)), atol=1e-9)
    np.testing.assert_allclose(basis[0], len(basis) ** -0.5)


@pytest.mark.parametrize("beta", [0.25, 0.68, 1.0])
def test_the_probability_and_the_fitted_shape_agree_with_scipy(beta):
    law, limits = stats.gennorm(2 * beta), np.array([0.1, 1, 3])
    np.testing.assert_allclose(wavelet_prior.probability_within(limits, beta), 2 * law.cdf(limits * law.std()) - 1)
    assert wavelet_prior.limit_for(0.95, beta) == pytest.approx(law.ppf(0.975) / law.std())
    assert wavelet_prior.fit_shape(law.rvs((20_000, 3), random_state=0) * [1, 9, 0.1]) == pytest.approx(beta, abs=0.03)


def test_the_solver_agrees_with_cvxpy():
    import cvxpy

    problem, *_ = cone_problem(patches_of((4, 6)), (4, 6))
    identity, root = np.eye(23), np.linalg.cholesky(problem.covariance)
    unknown = cvxpy.Variable((23, 23))
    usage = cvxpy.norm(problem.gains / problem.limits[:, None] @ (unknown - identity) @ root, axis=1)
    objective = problem.tau * cvxpy.normNuc(unknown) + cvxpy.sum_squares(unknown) / 2
    least = cvxpy.Problem(cvxpy.Minimize(objective), [usage <= 1]).solve(cvxpy.SCS, canon_backend="SCIPY")
    found = nuclear.solve(problem)
    assert problem.usage(found).max() < 1.005
    assert problem.tau * np.linalg.norm(found, "nuc") + (found**2).sum() / 2 == pytest.approx(least, rel=0.003)
    assert np.linalg.norm(found - unknown.value) < 0.02 * np.linalg.norm(found)


def test_distortions_keep_their_limits_as_often_as_promised(solution):
    problem, beta, _ = cone_problem(patches_of(BLOCK), BLOCK)
    random, design = np.random.default_rng(0), solution.design
    # The multivariate law: a uniform direction, and a radius whose power 2 beta has a gamma distribution.
    directions, radii = random.standard_normal((20_000, 63)), random.gamma(63 / (2 * beta), size=(20_000, 1))
    drawn = directions / np.linalg.norm(directions, axis=1, keepdims=True) * radii ** (1 / (2 * beta))
    blocks = drawn / drawn.std() @ np.linalg.cholesky(problem.covariance).T @ wavelet_prior.wavelet_basis(BLOCK)[1:]
    distortions = integrate(blocks @ design.patterns.T @ design.dual - blocks, BLOCK)
    within = (np.abs(distortions) <= solution.limits.ravel()).mean(0)[:-1]
    assert PROBABILITY - 0.005 < within.min() < PROBABILITY + 0.02


def test_real_blocks_keep_the_limits_too(solution):
    blocks, design = patches_of(BLOCK), solution.design
    distortions = integrate(blocks @ design.patterns.T @ design.dual - blocks, BLOCK)
    assert (np.abs(distortions) <= solution.limits.ravel()).mean(0)[:-1].min() > PROBABILITY - 0.02
    assert solution.missed < 0.02
    assert len(design.patterns) < 32


def test_the_split_at_any_rank_improves_with_rank_and_keeps_the_mean(solution):
    blocks, errors = patches_of(BLOCK)[::20], []
    for count in (1, 4, 10, len(solution.design.patterns) + 5, 64):
        design = refine_design.at_rank(solution.design, count)
        assert np.linalg.matrix_rank(design.patterns) == np.linalg.matrix_rank(design.dual) == count
        distortions = integrate(blocks @ design.patterns.T @ design.dual - blocks, BLOCK)
        np.testing.assert_allclose(distortions[:, -1], 0, atol=1e-4)
        errors.append(distortions.std())
    assert errors == sorted(errors, reverse=True)
    assert errors[-1] < 1e-5


def test_no_nearby_patterns_beat_the_whole_frame_design():
    covariance, weights = prior_covariance(BLOCK), error_weights(BLOCK, (64, 96)).ravel()
    best = refine_design.whole_frame_design(BLOCK, 6, frame=(64, 96)).patterns

    def error(rows):
        seen = rows @ covariance
        unseen = covariance - seen.T @ np.linalg.solve(seen @ rows.T, seen)
        return np.diag(integrate(integrate(unseen, BLOCK).T, BLOCK)) @ weights

    for change in np.random.default_rng(0).normal(0, 0.003, (20, 5, 64)):
        assert error(best + np.vstack([np.zeros(64), change])) > error(best)


def test_refine_gives_the_best_integral_image_and_a_smaller_count_is_its_first_rows():
    picture = photo(256, name="aero")

    def error(family):
        found = integral_image(sense(picture, patterns.named(family, 32, 10)))
        return np.linalg.norm(found.table - IntegralImage.of(picture).table)

    assert error("refine") < min(error("refine-published"), error("designed"))
    assert error("refine-published") < 1.2 * error("designed") < error("gaussian")
    np.testing.assert_allclose(
        patterns.refine(8, 4).matrix.dense(), patterns.refine(8, 9).matrix.dense()[:4], atol=1e-6
    )


def test_what_cannot_be_designed_is_refused():
    with pytest.raises(InputError, match="32x32 blocks only"):
        patterns.refine_published(16, 4)
    with pytest.raises(InputError, match="at most 64x64"):
        patterns.refine(128, 4)
    with pytest.raises(InputError, match="flat"):
        refine_design.sample_patches([np.ones((40, 40))], 1, BLOCK)
    with pytest.raises(InputError, match="at least 200"):
        refine_design.sample_patches([photo(10)], 1, BLOCK)
