from dataclasses import replace

import numpy as np
import pytest
import torch
from cameras import FORMS, SCENE, camera
from scipy.sparse.linalg import lsmr

from muxcam.instrument import Flag, InputError, Problem, patterns, sense
from support import photo, prepare_deepinv


@pytest.fixture(params=[*FORMS, "bands"])
def problem(request):
    if request.param == "bands":
        return Problem(sense(np.dstack([SCENE, SCENE.T])[:40, :50], patterns.gaussian(16, 64), 0.01))
    return Problem(camera(request.param))


def drawn(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape)


@pytest.mark.parametrize("form", FORMS)
def test_the_true_scene_has_a_chi_squared_of_one_for_each_reading(form):
    operator, y = (problem := Problem(camera(form))).scipy()
    assert np.mean((operator @ SCENE.ravel() - y) ** 2) == pytest.approx(1, abs=0.2)
    assert float(problem.torch().misfit(torch.tensor(SCENE)).square().mean()) == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize("weighted", [True, False])
def test_scipys_operator_has_its_adjoint(problem, weighted):
    operator, _ = problem.scipy(weighted)
    x, y = drawn(operator.shape[1], 2), drawn(operator.shape[0], 2, seed=1)
    assert np.vdot(operator @ x, y) == pytest.approx(np.vdot(x, operator.T @ y), rel=1e-5)


def test_torch_takes_any_batch_and_passes_gradients(problem):
    operator, x = problem.torch(), torch.tensor(drawn(2, 3, *problem.shape), requires_grad=True)
    y = operator(x)
    assert y.shape == (2, 3, *problem.readings.shape)
    assert np.allclose(y[1, 2].detach(), problem.forward(x[1, 2].detach().numpy()))
    (gradient,) = torch.autograd.grad(y.square().sum() / 2, x, create_graph=True)
    assert torch.allclose(gradient, operator.adjoint(y))
    (second,) = torch.autograd.grad(gradient.sum(), x)
    assert torch.allclose(second, operator.adjoint(operator(torch.ones_like(x))))


def test_the_proximal_step_is_the_least_of_its_cost(problem):
    (operator, y), guess, spread = problem.scipy(), 0.4 + 0.1 * drawn(*problem.shape), 0.02

    def cost(x):
        return np.sum((operator @ x.ravel() - y) ** 2) + np.sum((x.ravel() - guess.ravel()) ** 2) / spread**2

    best = guess.ravel() + lsmr(operator, y - operator @ guess.ravel(), 1 / spread, 1e-10, 1e-10, maxiter=3000)[0]
    assert cost(problem.nearest(guess, spread)) < 1.01 * cost(best)


def test_gradients_pass_through_the_proximal_step():
    operator = Problem(camera("stored")).torch()
    x, step, probe = (torch.tensor(drawn(64, 64, seed=seed)) for seed in range(3))
    (gradient,) = torch.autograd.grad((operator.nearest(x.requires_grad_(), 0.01) * probe).sum(), x)
    change = operator.nearest(x + step, 0.01) - operator.nearest(x, 0.01)
    assert float((gradient * step).sum()) == pytest.approx(float((change.detach() * probe).sum()), rel=1e-3)


def test_a_missing_reading_has_no_weight_and_a_spoilt_frame_is_refused():
    frame = camera("stored").copy()
    frame.readings[3, 5] = np.nan
    problem = Problem(frame)
    assert np.argwhere(problem.weights == 0).tolist() == [[3, 5]]
    assert np.isfinite(problem.nearest(SCENE, 0.1)).all()
    with pytest.raises(InputError, match="no readings that can be trusted"):
        Problem(replace(frame, flags=Flag.OUT_OF_STEP))
    with pytest.raises(InputError, match=r"must be \(64, 64\)"):
        problem.forward(SCENE[1:])


def test_a_picture_is_laid_out_as_reconstruct_does():
    scene = np.dstack([photo(20, 30)] * 2) * (1, 0.5)
    problem = Problem(sense(scene, patterns.hadamard(16, rate=1)))
    assert np.allclose(problem.picture(problem.nearest(np.zeros(problem.shape), 1)), scene, atol=1e-3)


def test_deepinv_gets_the_same_problem(problem):
    prepare_deepinv()
    physics, y = problem.deepinv()
    x = torch.tensor(drawn(2, y.shape[1], *problem.shape[-2:]), dtype=torch.float32)
    operator, wanted = problem.scipy()
    assert np.allclose(y.ravel(), wanted)
    assert np.allclose(physics.A(x)[1].ravel(), operator @ x[1].numpy().ravel(), atol=1e-4 * float(y.abs().max()))
    assert float((physics.A(x) * y).sum()) == pytest.approx(float((x * physics.A_adjoint(y)).sum()), rel=1e-3)
    found = physics.prox_l2(x, y, 1e-4)[0].reshape(problem.shape)
    assert np.allclose(found, problem.nearest(x[0].numpy().reshape(problem.shape), 0.01), atol=0.01)
