"""Whatever the readings show clearly stays in the picture, and the errors say how sure each pixel is."""

import numpy as np
import pytest
from benches import calibration_of, small_bench
from faults import Case, middle
from scipy.linalg import hadamard

from muxcam.instrument import Reconstruction, import_readings, patterns, reconstruct, record, sense
from muxcam.instrument.processors.reconstruction import METHODS
from muxcam.instrument.training.synthetic_targets import synthetic_target
from support import photo, psnr

SIGMA = 0.01
POINTS = ([6, 9, 22, 25], [7, 24, 8, 23])
SIZES = np.array([9, 12, 21, 60]) * SIGMA


def full_scan(scene, family="hadamard", seed=0):
    chosen = patterns.named(family, len(scene), rate=1)
    return sense(scene, chosen, SIGMA * float(np.sqrt(np.median(chosen.matrix.energies))), seed)


@pytest.mark.parametrize("ground", ["black", "grey", "photograph"])
@pytest.mark.parametrize(("family", "side"), [("hadamard", 32), ("hadamard", 64), ("fourier", 64), ("designed", 32)])
@pytest.mark.parametrize("method", METHODS)
def test_clear_points_stay(method, family, side, ground):
    ground = {"black": 0, "grey": 0.5, "photograph": 0.1 * photo(side)}[ground] + np.zeros((side, side), np.float32)
    scene = ground.copy()
    scene[POINTS] += SIZES
    frame = full_scan(scene, family)
    kept = (reconstruct(frame, method) - ground)[POINTS] / (reconstruct(frame, "direct") - ground)[POINTS]
    assert (kept > [0.7, 0.7, 0.9, 0.9]).all()


@pytest.mark.parametrize("method", [name for name in METHODS if name != "direct"])
def test_a_faint_patch_stays_and_flat_noise_gains_no_point(method):
    scene = np.full((64, 64), 0.5, np.float32)
    assert max(np.abs(reconstruct(full_scan(scene, seed=seed), method) - 0.5).max() for seed in range(4)) < 4 * SIGMA
    scene[40:43, 40:43] += 4 * SIGMA
    assert reconstruct(full_scan(scene), method)[40:43, 40:43].mean() - 0.5 > 0.7 * 4 * SIGMA


def test_beads_import_with_their_own_noise():
    scene = np.zeros((32, 32))
    scene[POINTS] = 1, 0.7, 0.5, 0.3
    readings = hadamard(1024) @ scene.ravel() + np.random.default_rng(0).normal(0, 0.01, 1024)
    frames = import_readings(readings, patterns.hadamard(32, 1024, order="natural"))
    assert frames.noise == pytest.approx(0.01, rel=0.3)
    np.testing.assert_allclose(reconstruct(frames[0]), scene, atol=0.005)


@pytest.mark.parametrize("noise", [0, 0.01])
@pytest.mark.parametrize("count", [5, 40])
@pytest.mark.parametrize(
    "chosen", [patterns.hadamard(64, 1024), patterns.designed(32, 256), patterns.gaussian(32, 256)]
)
def test_the_default_is_no_worse_than_tv_on_sparse_scenes(chosen, count, noise):
    random, scene = np.random.default_rng(count), np.full((64, 64), 0.05, np.float32)
    scene[*random.integers(64, size=(2, count))] = random.uniform(0.3, 1, count)
    frame = sense(scene, chosen, noise * float(np.sqrt(np.median(chosen.matrix.energies))))
    assert psnr(reconstruct(frame), scene) > psnr(reconstruct(frame, "tv"), scene)


@pytest.mark.parametrize(
    "chosen",
    [patterns.gaussian(16, 60), patterns.hadamard(16, 256), patterns.hadamard(66, 2300), patterns.fourier(64, rate=1)],
)
def test_direct_is_the_pseudo_inverse(chosen):
    frame = sense(photo(chosen.block[0]), chosen, 0.5)
    rows = chosen.matrix.dense().astype(float)
    expected = rows.T @ np.linalg.solve(rows @ rows.T, frame.readings[0].astype(float))
    np.testing.assert_allclose(reconstruct(frame, "direct").ravel(), expected, atol=2e-4)


def test_direct_is_linear_on_a_camera():
    frame = small_bench().acquire(patterns.designed(33, 20), calibration_of())
    sensing, other = frame.sensing, np.random.default_rng(0).standard_normal(frame.readings.shape, np.float32)
    first, second, both = (
        sensing.least_squares(each, frame.variance) for each in (frame.readings, other, frame.readings + other)
    )
    np.testing.assert_allclose(first + second, both, atol=2e-3)


@pytest.mark.parametrize("kind", ["photographs", "charts"])
@pytest.mark.parametrize("rate", [0.1, 0.4, 1])
@pytest.mark.parametrize("method", ["unrolled", "direct"])
def test_two_standard_errors_cover_most_pixels(method, rate, kind):
    random, processor, covered = np.random.default_rng(5), Reconstruction(method), []
    scenes = (
        [photo(side)[:96, :96] for side in (96, 160)]
        if kind == "photographs"
        else [synthetic_target(random, 96) for _ in range(8)]
    )
    for scene in scenes:
        picture = processor.process(frame := sense(scene, patterns.hadamard(32, rate=rate), 0.5))
        covered.append(np.abs(picture - scene) <= 2 * processor.errors(frame, picture))
    assert 0.9 < np.mean(covered) < (0.98 if kind == "photographs" else 0.997)  # charts have flat areas with no error


@pytest.mark.parametrize("seed", range(3))
def test_the_errors_hold_on_a_camera_whose_scene_moves(seed):
    video, fps = (case := Case("testbed", "designed", "differential", 43, seed)).video()
    frame, processor = case.frame(video, scene_fps=fps), Reconstruction()
    picture = processor.process(frame)
    (found, truth), (errors, _) = (
        middle(each, frame, video[len(video) // 2]) for each in (picture, processor.errors(frame, picture))
    )
    assert 0.87 < np.mean(np.abs(found - truth) < 2 * errors) < 0.99


def test_the_command_saves_errors_and_says_what_it_corrected(cli):
    bench = small_bench("photodiode", faults={"room_steps": [(40, 0.003)], "dropouts": list(range(100, 114))})
    record(bench.prepare(patterns.designed(33, 43), calibration_of("photodiode")).frames(2), "run.h5")
    outcome = cli("reconstruct", "run.h5", "--errors", "sigma.npy", "-o", "out.npy")
    assert "stray light in 1 frame" in outcome.succeeded()
    assert "1 (lamp change)" in outcome.err
    pictures, errors = np.load("out.npy"), np.load("sigma.npy")
    assert pictures.shape == errors.shape
    assert (errors[0] > 0).all()
    assert np.isnan(errors[1]).all()
    cli("reconstruct", "run.h5", "--anyway", "--no-corrections", "--method", "direct", "-o", "all.npy").succeeded()
    assert np.isfinite(np.load("all.npy")).all()
    assert "stray light in 1 frame" in cli("info", "run.h5").succeeded()
