import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from muxcam.instrument import Frame, Sensing, patterns, reconstruct, sense
from muxcam.instrument.core import prior
from support import photo, psnr


def linear(frame):
    return reconstruct(frame, "linear")


def posterior_mean(frame, level):
    """With the whole covariance written out."""
    shape = frame.sensing.canvas_shape
    rows, cols = (np.subtract.outer(*[axis.ravel()] * 2) for axis in np.indices(shape))
    matrix = np.array([frame.sensing.forward(unit.reshape(shape)).ravel() for unit in np.eye(rows.shape[0])]).T
    cross = prior.covariance(rows, cols) @ matrix.T
    misfit = frame.readings.ravel() - level * matrix.sum(1)
    return level + (cross @ np.linalg.solve(matrix @ cross + np.diag(frame.variance.ravel() + 1e-9), misfit)).reshape(
        shape
    )


@pytest.mark.parametrize("family", ["gaussian", "designed"])
@pytest.mark.parametrize("noise", [0, 0.1])
def test_it_is_as_good_as_the_exact_posterior_mean(family, noise):
    scene = photo(160)[20:56, 60:96]
    frame = sense(scene, patterns.named(family, 12, 40), noise)
    assert psnr(linear(frame), scene) > psnr(posterior_mean(frame, scene.mean()), scene) - 0.25


def test_knowing_the_noise_matters():
    scene = photo()
    frame = sense(scene, patterns.gaussian(33, 272), noise=0.3)
    assert psnr(linear(frame), scene) > psnr(linear(replace(frame, variance=0 * frame.variance)), scene) + 3


@pytest.mark.parametrize("unit", [1e-12, 1e9])
@pytest.mark.parametrize("chosen", [patterns.gaussian(33, 43), patterns.hadamard(99, 2500)], ids=["stored", "free"])
def test_units_do_not_matter(unit, chosen):
    frame = sense(photo(), chosen, noise=0.02)
    scaled = replace(frame, readings=frame.readings * np.float32(unit), variance=frame.variance * np.float32(unit**2))
    np.testing.assert_allclose(linear(scaled) / unit, linear(frame), atol=0.01)


def test_any_mask_of_blocks_in_any_order():
    scene, whole = photo(128), Sensing.ideal(patterns.gaussian(16, 64).matrix, (128, 128))
    sensing = replace(whole, positions=np.random.default_rng(0).permutation(whole.positions)[:30])
    masked, full = (linear(Frame(s, s.forward(scene), 0 * s.forward(scene))) for s in (sensing, whole))
    assert (
        psnr(masked[sensing.measured], scene[sensing.measured])
        > psnr(full[sensing.measured], scene[sensing.measured]) - 0.6
    )
    assert np.abs(masked[~sensing.measured]).max() < 0.005


@pytest.mark.parametrize("value", [0, 0.7])
@pytest.mark.parametrize("chosen", [patterns.gaussian(33, 10), patterns.designed(6, 1), patterns.fourier(66, 2300)])
def test_an_even_scene_comes_back_even(value, chosen):
    np.testing.assert_allclose(linear(sense(np.full((66, 66), value), chosen)), value, atol=0.01)


def test_a_complete_matrix_gives_the_scene_back():
    assert psnr(linear(sense(photo(32), patterns.gaussian(16, rate=1))), photo(32)) > 60


@pytest.mark.parametrize("family", ["hadamard", "fourier"])
def test_one_512x512_block_needs_little_memory(family):
    scene = photo(512)
    tracemalloc.start()
    picture = linear(sense(scene, patterns.named(family, 512, rate=0.1)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**28
    assert psnr(picture, scene) > 26
