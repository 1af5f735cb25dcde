import cvxpy
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from muxcam.instrument import patterns, reconstruct, sense
from muxcam.instrument.core import Posterior
from muxcam.instrument.processors.reconstruction.sparse import TotalVariation, Wavelets
from support import photo, psnr


@pytest.mark.parametrize("penalty", [TotalVariation, Wavelets])
@given(shape=st.tuples(st.integers(1, 20), st.integers(1, 20)))
def test_each_penalty_uses_its_true_transpose(penalty, shape):
    # Small enough to stay inside the ball, where a first push is KᵀK.
    first, second = 1e-3 * np.random.default_rng(0).standard_normal((2, *shape), np.float32)
    there, back = np.vdot(penalty(shape).push(first), second), np.vdot(first, penalty(shape).push(second))
    assert there == pytest.approx(back, abs=1e-9)
    assert -1e-12 <= np.vdot(penalty(shape).push(first), first) <= 1.01 * np.vdot(first, first)


@pytest.mark.parametrize("noise", [0, 0.05])
def test_tv_finds_what_a_convex_solver_finds(noise):
    scene, chosen = photo(64)[10:26, 20:36], patterns.gaussian(16, 80)
    frame = sense(scene, chosen, noise)
    x = cvxpy.Variable((16, 16))
    step = np.eye(16, k=1) - np.diag(np.arange(16) < 15)
    tv = cvxpy.sum(cvxpy.norm(cvxpy.vstack([cvxpy.vec(step @ x, "C"), cvxpy.vec(x @ step.T, "C")]), 2, 0))
    misfit = chosen.matrix.values @ cvxpy.vec(x, "C") - frame.readings[0]
    if noise:
        weight = TotalVariation.weight / 8**0.5 / Posterior(frame).statistics.spread
        problem = cvxpy.Problem(cvxpy.Minimize(cvxpy.sum_squares(misfit / noise) / 2 + weight * tv))
    else:
        problem = cvxpy.Problem(cvxpy.Minimize(tv), [misfit == 0])
    problem.solve(cvxpy.CLARABEL)
    assert np.sqrt(np.mean((reconstruct(frame, "tv") - x.value) ** 2)) < 0.1 * np.sqrt(np.mean((scene - x.value) ** 2))


def test_tv_recovers_flat_shapes_far_better_than_linear():
    scene = np.full((66, 66), 0.2)
    scene[10:45, 20:50], scene[30:60, 5:30] = 0.9, 0.5
    frame = sense(scene, patterns.gaussian(33, 200))
    assert psnr(reconstruct(frame, "tv"), scene) > psnr(reconstruct(frame, "linear"), scene) + 10


@pytest.mark.parametrize("method", ["tv", "wavelet"])
def test_strength_smooths(method):
    frame = sense(photo(48), patterns.gaussian(16, 128), noise=0.1)
    roughness = [np.abs(np.diff(reconstruct(frame, method, strength=strength))).mean() for strength in (0.2, 1, 5)]
    assert roughness[0] > roughness[1] > roughness[2]
