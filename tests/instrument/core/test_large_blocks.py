"""The quick solves for one large block give what the plain formulas do."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from muxcam.instrument import Frame, Reconstruction, Sensing, patterns, sense
from muxcam.instrument.core import Posterior, matrices, transform_solver, whitening
from muxcam.instrument.core.bases import basis
from muxcam.instrument.core.linear import neighbours
from support import photo, psnr


@given(st.sampled_from(["walsh", "cosine", "fourier"]), st.integers(1, 9), st.integers(1, 9), st.integers(0, 99))
def test_a_subset_has_the_functions_of_its_basis(name, height, width, seed):
    random, whole = np.random.default_rng(seed), basis(name, (height, width))
    functions = random.permutation(height * width)[: 1 + random.integers(height * width)]
    rows, subset = np.array([whole.function(each) for each in functions]), whole.subset(functions)
    assert np.allclose(subset.synthesise(np.eye(len(rows))), rows, atol=1e-5)
    block = random.standard_normal((1, height, width))
    assert np.allclose(subset.analyse(block)[0], (rows * block).sum((1, 2)), atol=1e-4)


@pytest.mark.parametrize("noise", [0, 0.5])
@pytest.mark.parametrize("shown", [False, True])
@pytest.mark.parametrize(("family", "side"), [("hadamard", 64), ("hadamard", 56), ("fourier", 57)])
def test_a_few_steps_reach_the_stored_matrixs_picture(family, side, shown, noise, monkeypatch):
    scene, chosen, steps, solve = (
        photo(side),
        patterns.named(family, side, rate=0.1),
        [],
        transform_solver.conjugate_gradients,
    )
    monkeypatch.setattr(matrices, "_SMALL_ROWS", 0)
    matrix = patterns.encode(chosen).displayed if shown else chosen.matrix
    monkeypatch.setattr(
        transform_solver,
        "conjugate_gradients",
        lambda operator, *rest: solve(lambda x: steps.append(1) or operator(x), *rest),
    )
    readings = matrix.apply(scene.reshape(1, -1)) + noise * np.random.default_rng(0).standard_normal(len(matrix))
    quick, exact = (
        Posterior(Frame(Sensing.ideal(each, scene.shape), readings, noise**2)).canvas
        for each in (matrix, matrix.stored())
    )
    assert 0 < len(steps) <= 6
    # Their priors differ at the border, which is much of so small a block.
    assert psnr(quick, scene) == pytest.approx(psnr(exact, scene), abs=0.05)


@pytest.mark.parametrize("method", ["linear", "unrolled", "tv", "direct"])
def test_a_matrix_that_is_worked_through_in_parts_gives_the_same_picture(method, monkeypatch):
    frame = sense(photo(40), patterns.bernoulli(40, 400), 0.1)
    whole = Reconstruction(method).process(frame)
    for name, value in (("_MOST_KEPT_VALUES", 0), ("_MOST_KEPT_PIXELS", 0), ("_PART_VALUES", 1600 * 150)):
        monkeypatch.setattr(whitening, name, value)
    monkeypatch.setattr(matrices, "_whitening", matrices._whitening.__wrapped__)
    assert not frame.sensing.matrix.features().keeps_pictures
    assert np.abs(Reconstruction(method).process(frame) - whole).mean() < 2e-3


def test_a_loop_of_pattern_sets_is_factorised_once(monkeypatch):
    frame, random, linear = (
        sense(photo(32), patterns.gaussian(8, 40)),
        np.random.default_rng(0),
        Reconstruction("linear"),
    )
    loop = [random.permutation(40) < 12 for _ in range(30)]
    first = [linear.process(frame.select(rows)) for rows in loop]
    monkeypatch.setattr(whitening, "eigh", None)
    monkeypatch.setattr(neighbours, "_summary", None)
    assert np.array_equal([linear.process(frame.select(rows)) for rows in loop], first)
