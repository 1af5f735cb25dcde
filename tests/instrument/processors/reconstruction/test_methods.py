"""What every method must do."""

import weakref
from dataclasses import replace

import numpy as np
import pytest
from cameras import FORMS, SCENE, blurred_cells, camera

from muxcam.instrument import (
    Flag,
    Frame,
    InputError,
    Reconstruction,
    Sensing,
    patterns,
    reconstruct,
    sense,
    sense_video,
)
from muxcam.instrument.core import Posterior
from muxcam.instrument.processors.reconstruction import METHODS
from support import photo, psnr

NONLINEAR = [method for method in METHODS if method not in ("linear", "direct")]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("method", "gain"), [("unrolled", 0.5), ("tv", 0), ("wavelet", -0.7), ("reconnet", -1.5)])
def test_every_form_of_sensing(method, gain, form):
    picture = reconstruct(camera(form), method)
    assert (picture.shape, picture.dtype) == (SCENE.shape, np.float32)
    # ReconNet works from block sums, which say less than a coarse sensor's pixels do.
    seen = Posterior(camera(form)).blocks if method == "reconnet" else camera(form)
    assert psnr(picture, SCENE) > psnr(reconstruct(seen, "linear"), SCENE) + gain


def seeded_frame(seed):
    """Any kind of operator, at any rate and noise."""
    generator = np.random.default_rng(seed)
    family, block = [
        ("hadamard", 64), ("fourier", 64), ("designed", 16), ("gaussian", 12), ("hadamard", 20), ("fourier", 33),
        ("bernoulli", 8),
    ][seed % 7]  # fmt: skip
    chosen = patterns.named(family, block, rate=(0.06, 0.3, 0.7, 1.0)[seed % 4])
    encoding = generator.choice(["signed", "offset", "differential"])
    matrix = chosen.matrix if encoding == "signed" else patterns.encode(chosen.shown_as(encoding)).displayed
    sensing = Sensing.ideal(matrix, SCENE.shape)
    if block == 16:
        sensing = replace(sensing, footprints=blurred_cells(*[(16, 1.0, False), (8, 1.5, True)][seed % 2]))
    clean = sensing.forward(sensing.pad(SCENE))
    sigma = np.float32(generator.choice([3e-4, 3e-3, 3e-2]) * block * matrix.row(len(matrix) - 1).std())
    return Frame(sensing, clean + sigma * generator.standard_normal(clean.shape, np.float32), 0 * clean + sigma**2)


@pytest.mark.parametrize("seed", range(14))
@pytest.mark.parametrize("method", METHODS)
def test_a_pictures_own_readings_agree_with_the_frames_within_their_noise(method, seed):
    frame = seeded_frame(seed)
    whole = replace(frame, sensing=replace(frame.sensing, shape=frame.sensing.canvas_shape))
    predicted = frame.sensing.forward(reconstruct(whole, method))
    if frame.sensing.channels > len(frame.sensing.positions):
        # The gains of a coarse sensor's pixels are taken as known to 2%.
        gains = (predicted * frame.readings).sum(1) / (predicted**2).sum(1)
        assert np.std(gains) < 0.02
        predicted *= gains[:, None]
    misfit = np.mean((predicted - frame.readings) ** 2 / frame.variance)
    assert misfit < 1.1 + 4 * (2 / frame.readings.size) ** 0.5


@pytest.mark.parametrize("rate", [0.06, 0.5, 1])
@pytest.mark.parametrize("family", ["hadamard", "fourier"])
def test_the_default_does_not_lose_to_linear_on_one_large_block(family, rate):
    scene = photo(128)
    frame = sense(scene, patterns.named(family, 128, rate=rate), noise=1e-3)
    assert psnr(reconstruct(frame), scene) > psnr(reconstruct(frame, "linear"), scene) - 0.1


@pytest.mark.parametrize("unit", [1e-12, -1.0, 1e9])
@pytest.mark.parametrize("form", ["stored", "matrix-free"])
@pytest.mark.parametrize("method", NONLINEAR)
def test_units_and_sign_do_not_matter(method, form, unit):
    frame = camera(form)
    scaled = replace(frame, readings=frame.readings * np.float32(unit), variance=frame.variance * np.float32(unit**2))
    np.testing.assert_allclose(reconstruct(scaled, method) / unit, reconstruct(frame, method), atol=0.02)


@pytest.mark.parametrize("method", NONLINEAR)
def test_the_scale_of_the_matrix_does_not_matter(method):
    values = patterns.gaussian(16, 64).matrix.values
    first, second = (reconstruct(sense(SCENE, patterns.from_matrix(values * k), 0.02 * k), method) for k in (1, 255))
    np.testing.assert_allclose(first, second, atol=0.02)


@pytest.mark.parametrize("method", NONLINEAR)
def test_knowing_the_noise_matters(method):
    frame = sense(SCENE, patterns.gaussian(16, 128), noise=0.2)
    ignorant = replace(frame, variance=0 * frame.variance)
    assert psnr(reconstruct(frame, method), SCENE) > psnr(reconstruct(ignorant, method), SCENE) + 0.5


@pytest.mark.parametrize("value", [0, 0.7])
@pytest.mark.parametrize("method", NONLINEAR)
def test_an_even_scene_comes_back_even(method, value):
    picture = reconstruct(sense(np.full((32, 48), value), patterns.gaussian(16, 26)), method)
    np.testing.assert_allclose(picture, value, atol=0.06 if method == "reconnet" else 0.01)


@pytest.mark.parametrize(("block", "count", "shape"), [(1, 1, (1, 1)), (2, 1, (5, 3)), ((1, 20), 7, (1, 20))])
@pytest.mark.parametrize("method", NONLINEAR)
def test_the_smallest_frames(method, block, count, shape):
    picture = reconstruct(sense(np.full(shape, 0.5), patterns.designed(block, count)), method)
    assert picture.shape == shape
    assert picture[0, 0] == pytest.approx(0.5, abs=0.15)


@pytest.mark.parametrize("method", NONLINEAR)
def test_a_scene_of_both_signs_keeps_them(method):
    scene = SCENE - 0.6 * SCENE.mean()
    picture = reconstruct(sense(scene, patterns.designed(16, 64)), method)
    assert np.std(picture - scene) < 0.3 * scene.std()


@pytest.mark.parametrize("method", ["unrolled", "tv", "wavelet"])
def test_readings_without_noise_are_met_exactly(method):
    assert psnr(reconstruct(sense(SCENE, patterns.gaussian(8, rate=1)), method), SCENE) > 60


@pytest.mark.parametrize("method", NONLINEAR)
def test_missing_and_untrusted_blocks_spoil_no_others(method):
    whole = camera("stored")
    kept = np.random.default_rng(0).permutation(16)[:12]
    sensing = replace(whole.sensing, positions=whole.sensing.positions[kept])
    readings = whole.readings[kept]
    readings[0, 5:] = np.nan
    frame = Frame(sensing, readings, whole.variance[kept]).with_gaps_flagged()
    with pytest.warns(UserWarning, match="flagged"):
        picture = reconstruct(frame, method)
    bad = np.isnan(picture)
    assert bad.sum() == 16 * 16
    assert bad[*sensing.positions[0] * 16]
    assert not picture[~sensing.measured].any()
    good = sensing.measured & ~bad
    assert psnr(picture[good], SCENE[good]) > psnr(reconstruct(whole, method)[good], SCENE[good]) - 1


@pytest.mark.parametrize("method", METHODS)
def test_colours_with_nothing_in_common_lose_little_by_being_joined(method):
    planes, chosen = [SCENE[:32, :48], 0.1 * SCENE[32:, :48], SCENE[:32, 16:]], patterns.designed(16, 40)
    picture = reconstruct(sense(np.dstack(planes), chosen), method)
    for found, plane in zip(np.moveaxis(picture, -1, 0), planes, strict=True):
        # Joining costs the network 0.85 dB here, and its blend 0.2 more: it trusts so small a mixture less.
        assert psnr(found, plane) > psnr(reconstruct(sense(plane, chosen), method), plane) - 1.1


def test_batches_give_what_single_frames_give():
    scenes = [np.roll(SCENE, 5 * k, 1) / (1 + k) for k in range(5)]
    frames = [*sense_video(scenes, patterns.gaussian(16, 64), noise=0.03), camera("displayed"), camera("matrix-free")]
    frames[2] = replace(frames[2], variance=frames[2].variance + np.inf, flags=Flag.OUT_OF_STEP)
    processor = Reconstruction()
    together = list(processor.process_all(frames))
    assert np.isnan(together[2]).all()
    np.testing.assert_allclose(together, [processor.process(frame) for frame in frames], atol=1e-4)


def test_a_long_video_holds_few_frames():
    alive, most = weakref.WeakSet(), 0

    def frames():
        for frame in sense_video([SCENE] * 100, patterns.designed(16, 4)):
            alive.add(frame)
            yield frame

    for count, _ in enumerate(Reconstruction("linear").process_all(frames()), 1):  # noqa: B007
        most = max(most, len(alive))
    assert count == 100
    assert most <= 33


@pytest.mark.parametrize(
    ("method", "options", "words"),
    [
        ("magic", {}, "Choose from unrolled, unrolled-large, linear"),
        ("linear", {"weights": "w.safetensors"}, "only for unrolled, unrolled-large and reconnet"),
        (None, {"denoiser": "nlm"}, "only for reconnet"),
        ("unrolled", {"strength": 2}, "only for tv and wavelet"),
        ("reconnet", {"denoiser": "median"}, "no denoiser 'median'"),
        ("tv", {"strength": 0}, "strength is a factor"),
        ("tv", {"strength": np.nan}, "finite number"),
    ],
)
def test_wrong_options_are_refused(method, options, words):
    with pytest.raises(InputError, match=words):
        Reconstruction(method, **options)
