import numpy as np
import pytest
from scipy.linalg import hadamard

from muxcam.instrument import InputError, import_readings, patterns, reconstruct, sense
from support import photo, psnr


@pytest.mark.parametrize(
    ("shape", "positions", "frames", "picture"),
    [
        ((5,), None, 1, (4, 4)),
        ((3, 5), None, 3, (4, 4)),
        ((2, 3, 5), None, 1, (8, 12)),
        ((4, 2, 3, 5), None, 4, (8, 12)),
        ((3, 5), [(0, 0), (2, 1), (1, 1)], 1, (12, 8)),
    ],
)
def test_every_documented_shape(shape, positions, frames, picture):
    imported = import_readings(np.random.default_rng(0).random(shape), patterns.gaussian(4, 5), positions)
    assert (len(imported), reconstruct(imported[0], "linear").shape) == (frames, picture)


def test_readings_that_do_not_fit_are_refused():
    with pytest.raises(InputError, match="kind='pairs'"):
        import_readings(np.ones(10), patterns.gaussian(4, 5))
    with pytest.raises(InputError, match="more than one block"):
        import_readings(np.ones((2, 5)), patterns.gaussian(4, 5), [(1, 1), (1, 1)])


@pytest.mark.parametrize(
    "chosen", [patterns.gaussian(33, 109), patterns.designed(33, 109), patterns.hadamard(198, 4000)]
)
@pytest.mark.parametrize("noise", [0, 0.1])
def test_estimated_noise_serves_as_well_as_the_true_one(chosen, noise):
    scene = photo(198)
    frame = sense(scene, chosen, noise * np.linalg.norm(chosen.matrix.row(1)))
    imported = import_readings(1e-9 * frame.readings.reshape(*frame.sensing.grid, -1), chosen)
    assert psnr(1e9 * reconstruct(imported[0], "linear"), scene) > psnr(reconstruct(frame, "linear"), scene) - 0.5


def test_noise_that_grows_with_brightness_is_found_in_a_mostly_dark_field():
    chosen = patterns.gaussian(33, 109)
    frame = sense(np.pad(photo(165), 132), chosen)
    bright = frame.readings.any(1)
    readings = frame.readings + np.where(bright, 0.1, 0.002)[:, None] * np.random.default_rng(0).normal(
        size=frame.readings.shape
    )
    deviation = np.sqrt(import_readings(readings, chosen, frame.sensing.positions)[0].variance)
    assert np.median(deviation[bright]) == pytest.approx(0.1, rel=0.3)
    assert np.median(deviation[~bright]) < 0.02


@pytest.mark.parametrize(
    "rows", [np.arange(256), np.arange(255, -1, -1), np.arange(1, 256)], ids=["first", "last", "no all-on"]
)
@pytest.mark.parametrize(("kind", "cut"), [("pairs", 0), ("pairs", 1), ("masks", 0)])
def test_single_pixel_masks_and_pairs(rows, kind, cut):
    scene, signs = photo(16), hadamard(256)[rows]
    on, off = (1 + signs) / 2 @ scene.ravel(), (1 - signs) / 2 @ scene.ravel()
    readings = np.c_[on, off].ravel()[: 2 * len(rows) - cut] if kind == "pairs" else on
    chosen = patterns.hadamard(16, 256, order="natural").select(rows)
    assert psnr(reconstruct(import_readings(readings, chosen, noise=0, kind=kind)[0], "linear"), scene) > 40
