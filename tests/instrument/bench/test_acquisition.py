from dataclasses import replace

import numpy as np
import pytest
from benches import calibration_of, scene_psnr, small_bench

from muxcam.calibration.nominal import nominal
from muxcam.drivers import LightError
from muxcam.instrument import Bench, Flag, InputError, Recording, Video, patterns, reconstruct, sense
from muxcam.instrument.bench.acquisition.recalibrate import recalibrate
from muxcam.instrument.bench.twin import build_twin
from support import photo

PATTERNS = patterns.designed(33, 43)
PRESETS = ["testbed", "swir", "photodiode"]


def score(bench, calibration, chosen=PATTERNS, **options):
    bench.set_scene(photo(33 if calibration.optics is None else 99))
    frame = bench.acquire(chosen, calibration, **options)
    return scene_psnr(reconstruct(frame, "linear"), bench, frame)


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize(
    ("shown", "planes", "loss_db"),
    [
        ({}, False, 0.3),
        ({"encoding": "offset"}, False, 0.7),
        ({"bits": 1}, False, 1.3),
        ({"encoding": "offset"}, True, 0.7),
        ({"mirrors_per_pixel": 2}, False, 1.3),
    ],
    ids=["default", "offset", "binary", "planes", "large pixels"],
)
def test_a_bench_comes_close_to_noise_free_block_sums(preset, shown, planes, loss_db):
    bench, chosen = small_bench(preset), patterns.designed(33, 10 if planes else 43).shown_as(**shown)
    bench.set_scene(photo(33 if preset == "photodiode" else 58 if chosen.mirrors_per_pixel else 99))
    chosen = replace(chosen, mirrors_per_pixel=None) if preset == "photodiode" else chosen
    frame = bench.acquire(chosen, calibration_of(preset), planes=planes)
    sensing, step = frame.sensing, frame.sensing.mirrors_per_pixel
    truth = sensing.crop(bench.rig.stage.on_mirrors(0)[sensing.origin[0] :: step, sensing.origin[1] :: step])
    found, ideal = (scene_psnr(reconstruct(one, "linear"), bench, frame) for one in (frame, sense(truth, chosen)))
    assert found > ideal - loss_db


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("options", [{}, {"average": 3, "exposure_s": 0.0045}])
def test_the_variance_is_the_scatter_of_repeats(preset, options):
    count = 200 if preset == "photodiode" else 12
    frames = list(
        small_bench(preset).prepare(patterns.designed(33, 4), calibration_of(preset), **options).frames(count)
    )
    scatter = np.var([frame.readings for frame in frames], 0, ddof=1)
    assert np.mean(scatter / frames[0].variance) == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("preset", PRESETS)
def test_drift_and_flicker_are_corrected(preset):
    chosen = patterns.gaussian(33, 109).shown_as("offset") if preset != "photodiode" else patterns.hadamard(33, 109)
    unsteady = small_bench(preset, light={"drift": 0.02, "flicker": 0.05})
    assert (
        score(unsteady, calibration_of(preset), chosen)
        > score(small_bench(preset), calibration_of(preset), chosen) - 0.5
    )


def test_a_changing_scene_is_not_taken_for_drift():
    first, second = photo(180), photo(180)
    second[:, :60] *= 0.3
    readings = []
    for video in ([first], [first, second]):
        bench = small_bench(scene_fps=1 / 0.3)
        bench.set_scene(np.array(video))
        frame = bench.acquire(PATTERNS, calibration_of(), survey=False)
        readings.append(frame.readings[frame.sensing.positions[:, 1] >= 3])
    assert readings[1].sum(0) == pytest.approx(readings[0].sum(0), rel=0.002, abs=3)


@pytest.mark.parametrize(
    ("fault", "flag"),
    [
        ("lost_triggers", Flag.OUT_OF_STEP),
        ("extra_triggers", Flag.OUT_OF_STEP),
        ("failed_readings", Flag.MISSING_READINGS),
    ],
)
@pytest.mark.parametrize("timestamps", [True, False])
def test_a_spoilt_frame_is_flagged_and_the_next_is_right(fault, flag, timestamps):
    bench = small_bench(faults={fault: [5]}, camera={"timestamps": timestamps})
    spoilt, following, last = bench.prepare(patterns.designed(33, 10), calibration_of()).frames(3)
    assert (spoilt.flags, following.flags) == (flag, Flag.NONE)
    assert np.abs((following.readings - last.readings) / np.sqrt(2 * last.variance)).max() < 5
    with pytest.warns(UserWarning, match="flagged"):
        assert np.isnan(reconstruct(spoilt, "linear")).all()


def test_one_frame_is_taken_again_if_it_was_spoilt():
    assert small_bench(faults={"lost_triggers": [5]}).acquire(patterns.designed(33, 10), calibration_of()).good


def test_a_spoilt_pass_stays_out_of_an_average():
    run = small_bench(faults={"lost_triggers": [5]}).prepare(patterns.designed(33, 10), calibration_of(), average=3)
    two_passes, three_passes = run.frames(2)
    assert two_passes.good
    assert np.median(two_passes.variance / three_passes.variance) == pytest.approx(1.5, rel=0.02)


def test_saturation_blanks_its_own_blocks_only():
    bench, video = small_bench(), np.array([photo(99)] * 3)
    video[1, 45:50, 45:50] = 1.9
    bench.set_scene(video, freeze=True)
    frames = list(bench.prepare(patterns.designed(33, 10), calibration_of()).frames(3))
    assert [frame.flags for frame in frames] == [Flag.NONE, Flag.SATURATED, Flag.NONE]
    with pytest.warns(UserWarning, match="saturated"):
        assert 0 < np.isnan(reconstruct(frames[1], "linear")).sum() <= 4 * 33**2


def test_a_brighter_scene_gets_a_shorter_exposure():
    bench = small_bench(light={"photons_per_mirror_s": 2e6}, dmd={"grey_shortest_s": 1e-3})
    assert bench.acquire(patterns.designed(33, 10), calibration_of()).good


def test_a_dark_bench_is_refused():
    with pytest.raises(LightError, match="lamp"):
        small_bench(light={"photons_per_mirror_s": 0}).acquire(PATTERNS, calibration_of())


def test_raw_frames_can_be_recalibrated(tmp_path):
    bench = small_bench()
    direct = score(bench, calibration_of())
    bench.prepare(PATTERNS, nominal(calibration_of(), 1.75), keep_raw=True, survey=False).record(tmp_path / "old.h5")
    recalibrate(tmp_path / "old.h5", calibration_of(), tmp_path / "new.h5")
    with Recording(tmp_path / "old.h5") as old, Recording(tmp_path / "new.h5") as new:
        before, after = (scene_psnr(reconstruct(run[0], "linear"), bench, run[0]) for run in (old, new))
    assert before + 4 < after > direct - 0.3


def test_recalibration_needs_raw_frames(tmp_path):
    small_bench().prepare(patterns.designed(33, 2), calibration_of()).record(tmp_path / "old.h5")
    with pytest.raises(InputError, match="keep_raw"):
        recalibrate(tmp_path / "old.h5", calibration_of(), tmp_path / "new.h5")


@pytest.mark.parametrize("preset", PRESETS)
def test_a_twin_gives_the_readings_and_the_noise_of_its_rig(preset):
    frames = []
    for bench in (small_bench(preset), Bench.of(build_twin(calibration_of(preset)))):
        bench.set_scene(photo(33 if preset == "photodiode" else 99))
        frames.append(bench.acquire(patterns.designed(33, 10), calibration_of(preset)))
    real, twin = frames
    assert np.linalg.norm(twin.readings - real.readings) < 0.02 * np.linalg.norm(real.readings)
    assert build_twin(calibration_of(preset)).detector.limits.shape == calibration_of(preset).devices.detector_shape
    again = Bench.of(build_twin(calibration_of(preset))).calibrate().response
    assert again.read_variance == pytest.approx(calibration_of(preset).response.read_variance, rel=0.25)


@pytest.mark.parametrize(("photons", "fewest", "most"), [(2.2e6, 30, 33), (1e5, 4, 4)])
def test_video_uses_a_fast_cameras_speed_if_the_light_allows(photons, fewest, most):
    with small_bench(camera={"fastest_hz": 1000}, light={"photons_per_mirror_s": photons}) as bench:
        run = bench.prepare(Video(30), bench.calibrate())
    assert fewest <= round(1 / (30 * run.plan.timing.period_s)) <= most
