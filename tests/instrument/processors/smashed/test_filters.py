import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, signal

from muxcam.instrument import InputError, patterns, sense_video
from muxcam.instrument.processors.smashed import View
from muxcam.instrument.processors.smashed.features import SIDELOBE, pooled
from muxcam.instrument.processors.smashed.filters import compensate, in_views, mach
from muxcam.instrument.processors.smashed.motion import find_motion
from muxcam.instrument.processors.smashed.projection import Projector, blur_cells, project_video
from muxcam.instrument.processors.smashed.recognition import box_scale
from muxcam.instrument.processors.smashed.responses import Correlator, cut


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


@pytest.mark.parametrize("block", [(12, 10), (6, 5)])
def test_responses_from_readings_are_equation_2_12(block):
    chosen = patterns.gaussian(block, 9)
    video, kernel = normal(6, 12, 10), normal(3, 5, 3, seed=1)
    frames = list(sense_video(video, chosen))
    project = Projector(frames[0].sensing, chosen, cell=1)
    changes = np.diff([project(frame) for frame in frames], axis=0) * np.abs(frames[0].readings).max()
    fast = Correlator(kernel[None])(changes)[..., 0]
    readings = np.diff([frame.readings for frame in frames], axis=0)
    for row, col, start in np.ndindex(fast.shape):
        placed = cut(kernel, (0, 2 - row, 1 - col), (3, 12, 10))
        direct = sum(np.vdot(readings[start + t], frames[0].sensing.forward(placed[t])) for t in range(3))
        assert fast[row, col, start] == pytest.approx(direct, rel=3e-3, abs=1e-4)


@given(st.integers(1, 3), *[st.integers(1, 9)] * 2, *[st.integers(0, 4)] * 3)
def test_correlator_agrees_with_direct_correlation(count, rows, cols, down, across, spare):
    filters, volume = normal(count, 2, 2 * down + 1, 2 * across + 1), normal(2 + spare, rows, cols, seed=1)
    padded = np.pad(volume, [(0, 0), (down, down), (across, across)])
    direct = np.stack([signal.correlate(padded, kernel, "valid", "direct") for kernel in filters], -1)
    np.testing.assert_allclose(Correlator(filters)(volume), np.moveaxis(direct, 0, 2), atol=1e-4)


@pytest.mark.parametrize("chosen", [patterns.designed(8, 5), patterns.gaussian((20, 30), 12), patterns.hadamard(16, 9)])
def test_a_video_projects_as_its_frames_do(chosen):
    video = np.abs(normal(3, 20, 30))
    frames = list(sense_video(video, chosen))
    project = Projector(frames[0].sensing, chosen, 3)
    expected = np.array([project(frame) for frame in frames]) * np.abs(frames[0].readings).max()
    np.testing.assert_allclose(list(project_video(video, chosen.matrix, 3)), expected, atol=1e-4)


def test_only_smooth_patterns_blur():
    assert (
        blur_cells(patterns.gaussian(33, 10).matrix, 4) < 0.35 < 0.6 < blur_cells(patterns.designed(33, 10).matrix, 4)
    )


def test_mach_is_equation_2_14():
    examples = normal(4, 3, 5, 7)
    spectra = np.fft.fftn(examples, axes=(1, 2, 3))
    mean = spectra.mean(0)
    divisor = 2 + 3 * np.mean(np.abs(spectra) ** 2, 0) + 5 * np.mean(np.abs(spectra - mean) ** 2, 0)
    np.testing.assert_allclose(mach(examples, 2, 3, 5), np.fft.ifftn(mean / divisor).real, atol=1e-7)


def test_a_compensated_filter_is_the_filter_of_warped_clips():
    window = np.outer(*[signal.windows.gaussian(81, 5)] * 2)
    examples = (
        ndimage.gaussian_filter(normal(5, 4, 81, 81) + normal(4, 81, 81, seed=1), (0, 0, 2, 2)) * window
    ).astype("f")
    warp = np.array([[1.25, 0.3], [-0.1, 1.1]])
    area = np.linalg.det(warp)
    warped = compensate(examples, warp) / area**2
    expected = compensate(mach(examples, 400), warp)

    def error(alpha):
        return np.linalg.norm(mach(warped, alpha) - expected) / np.linalg.norm(expected)

    assert error(400 / area**2) < 0.03
    # The proposition's statement has the factor the other way round.
    assert error(400 * area**2) > 0.3


def test_views_move_a_point_as_they_say():
    kernel = np.zeros((1, 1, 21, 21), np.float32)
    kernel[..., 10, 16] = 1
    views = (View(), View(mirrored=True), View(roll_deg=90), View(zoom=1.5), View(yaw_deg=60))
    found = in_views(kernel, views)[:, 0, 0]
    places = [tuple(np.subtract(np.unravel_index(own.argmax(), own.shape), len(own) // 2)) for own in found]
    assert places == [(0, 6), (0, -6), (6, 0), (0, 9), (0, 3)]
    with pytest.raises(InputError, match="zoom"):
        View(zoom=0)


def test_features_are_the_peaks_of_a_pyramid_and_their_ratios():
    responses = normal(12, 16, 6, 2)
    inner = responses[2:-2, 2:-2, 1:-1, 1]
    expected = []
    for parts in (1, 2, 4):
        sides = np.array(inner.shape) // parts
        for cell in itertools.product(range(parts), repeat=3):
            own = cut(inner, tuple(sides * cell), tuple(sides))
            place = sides * cell + np.unravel_index(own.argmax(), own.shape)
            lobe = cut(responses[..., 1], tuple(place), tuple(2 * np.array(SIDELOBE) + 1))
            expected.append((own.max(), (own.max() - lobe.mean()) / (lobe.std() + 0.02)))
    assert len(expected) == 73
    np.testing.assert_allclose(pooled(responses)[..., 1].T, expected, rtol=1e-4)
    assert not pooled(0 * responses).any()


def test_the_box_holds_seven_tenths_of_the_response():
    size = np.array([60, 40])
    assert box_scale(np.ones((99, 99)), (50, 50), size) == pytest.approx(0.7**0.5, abs=0.03)
    assert box_scale(np.pad(np.ones((31, 21)), 35), (50, 45), size) == pytest.approx(0.7**0.5 / 2, abs=0.03)


@pytest.mark.parametrize("frames", [7, 9, 13, 32])
def test_noise_and_a_drifting_lamp_are_not_motion(frames):
    scene = np.abs(normal(12, 12)) + 1
    lamp = 1 + 0.2 * np.sin(np.arange(frames) / 5)[:, None, None]
    for seed in range(30):
        noise = normal(frames, 3, 3, seed=seed).repeat(4, 1).repeat(4, 2)
        assert find_motion(scene * lamp + 0.2 * noise, (11, 11), 0.01) is None


@pytest.mark.parametrize("period", [2, 4, 30])
def test_motion_of_any_pace_is_found_unless_it_is_faint(period):
    pictures = np.ones((20, 30, 30), np.float32)
    pictures[:, 20:23, 5:8] += 0.1 * np.cos(2 * np.pi * np.arange(20) / period)[:, None, None]
    assert find_motion(pictures, (9, 9), 0.025) == (21, 6)
    assert find_motion(pictures, (9, 9), 0.3) is None
