import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from muxcam.instrument import Sensing, patterns
from muxcam.instrument.core import DenseMatrix, Footprints, TransformMatrix
from muxcam.instrument.core.solvers import ConvergenceError, conjugate_gradients
from muxcam.instrument.patterns.encoding import half_on


@st.composite
def sensings(draw):
    """Every family, on any block and mask, with and without overlap."""
    block = draw(st.tuples(st.integers(2, 9), st.integers(2, 9)))
    family = draw(st.sampled_from(["designed", "gaussian", "bernoulli", "hadamard", "fourier"]))
    matrix = patterns.named(family, block, draw(st.integers(1, block[0] * block[1]))).matrix
    if isinstance(matrix, TransformMatrix) and draw(st.booleans()):
        matrix = half_on(matrix, draw(st.sampled_from(["offset", "differential"])))
    random = np.random.default_rng(draw(st.integers(0, 99)))
    ideal = Sensing.ideal(matrix, tuple(random.integers(3, 25, 2)))
    positions = random.permutation(ideal.positions)[: random.integers(len(ideal.positions)) + 1]
    footprints = Footprints(random.random((7, 11, 11), np.float32), random.integers(-4, 3, (7, 2)), per_pixel=True)
    return Sensing(matrix, ideal.shape, positions, footprints if draw(st.booleans()) else None)


def samples(sensing):
    random = np.random.default_rng(1)
    return (
        random.standard_normal(s, np.float32) for s in (sensing.canvas_shape, (sensing.channels, sensing.exposures))
    )


@given(sensings())
def test_the_adjoint_is_the_transpose(sensing):
    canvas, readings = samples(sensing)
    forward = sensing.forward(canvas)
    scale = float(np.linalg.norm(forward) * np.linalg.norm(readings))
    assert np.vdot(forward, readings) == pytest.approx(np.vdot(canvas, sensing.adjoint(readings)), abs=1e-5 * scale)


@given(sensings())
def test_a_reading_is_the_tiled_pattern_under_its_footprint(sensing):
    canvas, _ = samples(sensing)
    shown = np.tile(sensing.matrix.row(sensing.exposures - 1), sensing.grid) * canvas
    if sensing.footprints is None:
        expected = sensing.to_blocks(shown).sum(1)
    else:
        padded = np.pad(shown, 20)
        windows = [padded[top + 20 :, left + 20 :][:11, :11] for top, left in sensing.footprints.corners]
        expected = (sensing.footprints.weights * windows).sum((1, 2))
    np.testing.assert_allclose(sensing.forward(canvas)[:, -1], expected, atol=1e-4)


@given(sensings())
def test_the_regularised_solve_finds_its_minimum(sensing):
    guess, readings = samples(sensing)
    found = sensing.regularised(np.full_like(readings, 0.3), 0.5)(readings, guess)
    start, slope = (sensing.adjoint(sensing.forward(x) - readings) / 0.3 + (x - guess) / 0.25 for x in (guess, found))
    assert np.linalg.norm(slope) < 0.01 * np.linalg.norm(start)


def test_footprints_that_do_not_match_their_corners_are_refused():
    with pytest.raises(ValueError, match="corner"):
        Footprints(np.ones((7, 11, 11), np.float32), np.zeros((6, 2), int), per_pixel=True)


def test_blocks_are_flattened_by_row_and_counted_by_row():
    sensing = Sensing.ideal(DenseMatrix(np.eye(4, dtype=np.float32), (2, 2)), (2, 3))
    assert sensing.forward(sensing.pad(np.array([[1.0, 2, 3], [4, 5, 6]]))).tolist() == [[1, 2, 4, 5], [3, 0, 6, 0]]


def test_a_solve_that_cannot_reach_its_tolerance_says_so():
    scales = np.logspace(-14, 0, 20_000)
    with pytest.raises(ConvergenceError):
        conjugate_gradients(lambda x: scales * x, np.ones_like(scales), lambda x: x.copy(), 1e-9)
