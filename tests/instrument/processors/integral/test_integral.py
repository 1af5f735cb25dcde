"""Integral images from readings, and the sums that are taken from them."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from benches import calibration_of, small_bench
from hypothesis import given
from hypothesis import strategies as st

from muxcam.instrument import Flag, InputError, import_readings, patterns, reconstruct, sense
from muxcam.instrument.processors.integral import (
    HAAR_KINDS,
    BoxFilter,
    IntegralImage,
    IntegralImages,
    haar_map,
    integral_image,
)
from muxcam.instrument.processors.integral.haar import FeatureBank, haar_terms
from support import photo

NOISE = np.random.default_rng(0).random((20, 26), np.float32)


def snr_db(estimate, truth):
    return 20 * np.log10(np.linalg.norm(truth) / np.linalg.norm(estimate - truth))


def summed(picture):
    return picture.cumsum(0, float).cumsum(1)


@given(st.integers(1, 20), st.integers(1, 26))
def test_the_box_filter_is_the_mean_of_what_lies_inside(height, width):
    def sums(picture):
        return cv2.boxFilter(picture, -1, (width, height), normalize=False, borderType=cv2.BORDER_CONSTANT)

    expected = sums(NOISE) / sums(np.ones_like(NOISE))
    np.testing.assert_allclose(IntegralImage.of(NOISE).box_filter((height, width)), expected, rtol=1e-4)


def test_resampling_gives_means_and_repeats_the_edge():
    integral = IntegralImage.of(NOISE)
    np.testing.assert_allclose(
        integral.resample((10, 12), (12, 8), (4, 4)), NOISE[4:16, 8:16].reshape(4, 3, 4, 2).mean((1, 3)), rtol=1e-5
    )
    np.testing.assert_allclose(integral.resample((0, 26), (6, 6), (6, 6)), np.pad(NOISE, 3, "edge")[:6, -6:], rtol=1e-4)


def test_a_haar_feature_is_light_cells_less_dark_ones():
    expected = NOISE[7:13, 8:12].mean() - NOISE[7:13, 12:16].mean()
    assert haar_map(IntegralImage.of(NOISE), "edge-x", (6, 8))[10, 12] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("kind", HAAR_KINDS)
def test_haar_maps_ignore_the_level_and_agree_with_a_feature_bank(kind):
    values = haar_map(IntegralImage.of(NOISE), kind, (7, 10))
    np.testing.assert_allclose(haar_map(IntegralImage.of(NOISE + 3), kind, (7, 10)), values, atol=1e-5)
    read = FeatureBank([haar_terms(kind, 0, 0, 7, 10)])(IntegralImage.of(NOISE), np.array([[0, 0], [13, 16]]))
    np.testing.assert_allclose(read[:, 0], values[[3, 16], [5, 21]], atol=1e-6)
    assert values.any()


@given(st.integers(1, 9), st.integers(1, 9), st.sampled_from([(2, 3), (3, 1), (1, 1)]))
def test_full_sampling_is_exact_for_any_picture_size(height, width, block):
    found = integral_image(sense(NOISE[:height, :width], patterns.gaussian(block, rate=1)))
    np.testing.assert_allclose(found.table, cv2.integral(NOISE[:height, :width]), atol=2e-3)


@pytest.mark.parametrize("family", ["refine", "designed", "gaussian", "bernoulli", "hadamard", "fourier"])
@pytest.mark.parametrize("shape", [(64, 80), (59, 70)])
def test_one_step_is_as_good_as_integrating_the_linear_reconstruction(family, shape):
    picture = photo(*shape)
    frame = sense(picture, patterns.named(family, 16, 8))
    found, rival = integral_image(frame), IntegralImage.of(reconstruct(frame, "linear"))
    assert found.values().shape == shape
    assert snr_db(found.values(), summed(picture)) > snr_db(rival.values(), summed(picture)) - 2
    assert snr_db(found.picture(), picture) > snr_db(rival.picture(), picture) - 0.5


def test_the_step_is_linear_in_any_units_and_keeps_each_blocks_sum():
    chosen, processor = patterns.refine(16, 6), IntegralImages()
    first, second = sense(photo(64), chosen), sense(photo(64, name="aero"), chosen)
    a, b = processor.process(first).table, processor.process(second).table
    mixed = replace(first, readings=1e-12 * (first.readings - 3 * second.readings))
    np.testing.assert_allclose(1e12 * processor.process(mixed).table, a - 3 * b, atol=0.02)
    np.testing.assert_allclose(a[::16, ::16], cv2.integral(photo(64))[::16, ::16], atol=0.02)


def test_many_patterns_are_solved_for():
    assert snr_db(integral_image(sense(photo(64), patterns.hadamard(64, 400))).values(), summed(photo(64))) > 55


def test_the_dual_is_refitted_when_the_noise_changes():
    chosen, picture, processor = patterns.gaussian(16, 40), photo(64), IntegralImages()
    clean, noisy = sense(picture, chosen), sense(picture, chosen, noise=0.3)
    processor.process(clean)
    unaware = processor.process(replace(clean, readings=noisy.readings)).picture()
    aware = processor.process(replace(noisy, sensing=clean.sensing)).picture()
    assert snr_db(aware, picture) > snr_db(unaware, picture) + 3


def test_on_a_bench_the_dual_follows_the_displayed_patterns_and_the_calibration():
    chosen = patterns.refine(16, 6)
    with small_bench() as bench:
        bench.set_scene(photo(200, 240))
        frame = bench.acquire(chosen, calibration_of())
    (top, left), (height, width) = frame.sensing.origin, frame.sensing.shape
    picture, lit = photo(200, 240)[top : top + height, left : left + width], np.s_[48:128, 48:128]
    found, ideal = integral_image(frame).picture()[lit], integral_image(sense(picture, chosen)).picture()[lit]
    assert snr_db(summed(found), summed(picture[lit])) > 30
    assert snr_db(found, picture[lit]) > snr_db(ideal, picture[lit]) - 1


def test_blocks_that_were_not_measured_count_as_dark():
    chosen, kept = patterns.refine(8, 5), [0, 1, 4, 5, 15]
    whole = sense(photo(32), chosen)
    frame = import_readings(whole.readings[kept], chosen, whole.sensing.positions[kept], noise=0)[0]
    expected = cv2.integral(photo(32) * frame.sensing.measured)
    np.testing.assert_allclose(integral_image(frame).table[::8, ::8], expected[::8, ::8], atol=0.01)


def test_only_sums_over_untrusted_readings_are_nan():
    frame = sense(photo(64), patterns.refine(16, 6))
    frame.variance[5] = np.inf
    with pytest.warns(UserWarning, match="saturated"):
        found = integral_image(replace(frame, flags=Flag.SATURATED))
    rows, cols = np.indices((64, 64))
    np.testing.assert_array_equal(np.isnan(found.values()), (rows >= 16) & (cols >= 16))
    np.testing.assert_array_equal(np.isnan(found.box_filter(3)), (abs(rows - 23.5) < 9) & (abs(cols - 23.5) < 9))


def test_the_box_filter_processor_takes_a_new_size_and_refuses_a_bad_one():
    frame, processor = sense(photo(64), patterns.designed(8, 12)), BoxFilter(3)
    processor.size = 9
    assert snr_db(processor.process(frame), IntegralImage.of(photo(64)).box_filter(9)) > 40
    processor.size = 65
    with pytest.raises(InputError, match="does not fit the 64x64"):
        processor.process(frame)
