"""Each reading's own variance is used."""

from dataclasses import replace

import numpy as np
import pytest
from cameras import FORMS, SCENE, camera
from hypothesis import given
from hypothesis import strategies as st

from muxcam.instrument import Frame, Reconstruction, Sensing, patterns
from muxcam.instrument.core import Posterior, completed
from muxcam.instrument.processors.integral import IntegralImages
from muxcam.instrument.processors.reconstruction import METHODS
from support import photo, psnr


def spoilt(frame, places, kind):
    readings, variance, size = frame.readings.copy(), frame.variance.copy(), 10 * np.nanstd(frame.readings)
    noise = np.random.default_rng(1).standard_normal(readings.shape)[places]
    readings[places] += size * noise if kind == "noisy" else np.nan
    variance[places] = size**2
    return replace(frame, readings=readings, variance=variance).with_gaps_flagged()


@pytest.mark.parametrize("kind", ["noisy", "missing"])
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("method", METHODS)
def test_a_bad_exposure_costs_no_more_than_leaving_it_out(method, form, kind):
    frame, process = camera(form), Reconstruction(method).process
    bad = np.isin(np.arange(frame.sensing.exposures), [4, 17, 30])
    without = psnr(process(frame.select(~bad)), SCENE)
    assert psnr(process(spoilt(frame, np.s_[:, bad], kind)), SCENE) > without - 0.1


@pytest.mark.parametrize("form", FORMS)
def test_a_channels_bad_reading_costs_less_than_its_whole_exposure(form):
    frame, process = camera(form), Reconstruction("linear").process
    without = psnr(process(frame.select(np.arange(frame.sensing.exposures) != 2)), SCENE)
    assert psnr(process(spoilt(frame, np.s_[::3, 2], "missing")), SCENE) > without - 0.1


def test_a_picture_is_nan_only_where_too_little_is_left():
    frame = camera("stored")
    picture = Reconstruction("linear").process(spoilt(spoilt(frame, np.s_[0, 20:], "missing"), np.s_[1, 3:], "missing"))
    assert np.array_equal(np.argwhere(np.isnan(picture))[[0, -1]], [(0, 16), (15, 31)])


@given(
    st.sampled_from(["hadamard", "fourier", "gaussian"]),
    st.sampled_from([4, 6]),
    st.sampled_from([None, "offset", "differential"]),
    st.integers(0, 2**32),
)
def test_the_regularised_solve_is_the_weighted_minimum(family, block, encoding, seed):
    generator, chosen = np.random.default_rng(seed), patterns.named(family, block, 12)
    matrix = chosen.matrix
    if encoding:
        matrix = patterns.encode(chosen.shown_as(encoding)).displayed
        matrix = matrix if family == "gaussian" else patterns.encoding.half_on(chosen.matrix, encoding)
    sensing = Sensing.ideal(matrix, (block, 2 * block))
    # Tenfold steps, so that none is near enough to the usual noise to pass for it.
    variance = 1e-3 * generator.choice([1, 1, 1, 1, 1, 10, 1e4, np.inf], (2, len(matrix))).astype(np.float32)
    variance[:, ::2] = 1e-3
    readings = sensing.forward(photo(block, 2 * block)) + np.sqrt(variance) * generator.standard_normal(variance.shape)
    found = sensing.regularised(variance, 0.5)(readings.astype(np.float32), np.zeros(sensing.shape, np.float32))
    for values, noise, estimate in zip(readings, variance, sensing.to_blocks(found), strict=True):
        rows, values, noise = (each[np.isfinite(noise)] for each in (matrix.dense().astype(float), values, noise))
        exact = rows.T @ np.linalg.solve(rows @ rows.T + np.diag(noise) / 0.25, values)
        np.testing.assert_allclose(estimate, exact, atol=5e-3)


def test_shot_noise_is_weighted_by_each_patterns_light():
    """Dim masks have quiet readings. Fitted as even noise, they would be drowned by the bright ones' noise."""
    generator, scene = np.random.default_rng(0), photo(64)
    masks = generator.random((200, 256)) < generator.choice([0.03, 0.9], (200, 1))
    sensing = Sensing.ideal(patterns.from_matrix(masks).matrix, scene.shape)
    variance = np.tile(0.004 * (12 + sensing.flat_response), (16, 1))
    readings = sensing.forward(scene) + np.sqrt(variance) * generator.standard_normal(variance.shape)
    assert sensing.matrix.noise(variance).excess is None
    right, even = (Posterior(Frame(sensing, readings, given)).canvas for given in (variance, variance.mean()))
    assert psnr(right, scene) > psnr(even, scene) + 0.3


def test_the_error_of_the_model_counts_as_noise():
    frame = camera("displayed")
    wrong = frame.readings * (1 + 0.01 * np.random.default_rng(0).standard_normal(frame.readings.shape))
    trusting = replace(frame, readings=wrong, variance=0)
    wary = replace(trusting, sensing=replace(frame.sensing, model_error=0.01))
    assert psnr(Posterior(wary).canvas, SCENE) > psnr(Posterior(trusting).canvas, SCENE) + 3


def test_processors_that_make_no_picture_leave_out_a_noisy_reading_too():
    frame = camera("displayed")
    bad = spoilt(frame, np.s_[5, 9], "noisy")
    assert completed(frame) is frame
    clean, found = (IntegralImages().process(each).box_filter(7) for each in (frame, bad))
    np.testing.assert_allclose(found, clean, atol=0.03)
