import numpy as np
import otherlab
import pytest
from benches import calibration_of, scene_psnr, small_bench

from muxcam.calibration import CalibrationError
from muxcam.drivers import Depth, ModulatorLimits
from muxcam.drivers.devices import open_detector
from muxcam.drivers.stepped import SteppedDetector, SteppedModulator
from muxcam.instrument import Bench, Flag, Video, patterns, reconstruct
from muxcam.instrument.check import check_devices
from support import photo, psnr

HADAMARD = patterns.hadamard(32, 102)


class Mirrors:
    shape = (32, 32)
    shown = np.zeros(shape)

    def show(self, mirrors):
        Mirrors.shown = mirrors / 255


class Counter:
    """Counts photons, with no trigger and a range that no light reaches."""

    shape, full_scale = (1, 1), 2**32 - 1

    def __init__(self, rate=1e6, sign=1):
        self.rate, self.sign, self.scene, self.random = rate, sign, 1.0, np.random.default_rng(0)

    def snap(self, exposure_s):
        return self.sign * self.random.poisson((np.mean(Mirrors.shown * self.scene) * self.rate + 100) * exposure_s)


def calibrated(detector):
    bench = Bench(SteppedModulator(Mirrors()), detector)
    return bench, bench.calibrate(lambda step: setattr(detector.device, "scene", float(step == "white")))


@pytest.mark.parametrize("lost", [[197, 198, 199], [100, 101], [203, 204, 205, 206], list(range(190, 195))])
def test_a_burst_of_lost_triggers_is_noticed(lost):
    frames = (
        small_bench("photodiode", faults={"lost_triggers": lost})
        .prepare(HADAMARD, calibration_of("photodiode"))
        .frames(2)
    )
    assert [frame.flags for frame in frames] == [Flag.OUT_OF_STEP, Flag.NONE]


@pytest.mark.parametrize("chosen", [HADAMARD, patterns.designed(32, 60)])
def test_a_lost_and_an_extra_trigger_never_give_a_good_wrong_frame(chosen):
    def result(**faults):
        bench = small_bench("photodiode", faults=faults)
        frame = next(bench.prepare(chosen, calibration_of("photodiode"), survey=False).frames(1))
        return scene_psnr(reconstruct(frame, "linear"), bench, frame) if frame.good else np.inf

    clean = result()
    for lost, extra in ((3, 12), (12, 3), (30, 50), (55, 33), (20, 70), (95, 100)):
        assert result(lost_triggers=[lost], extra_triggers=[extra]) > clean - 3


@pytest.mark.parametrize(
    ("preset", "fault"),
    [("testbed", {"knocks": [(60, 0.7)]}), ("testbed", {"defocus": [(60, 3)]}), ("swir", {"knocks": [(60, 0.2)]})],
)
def test_a_knock_or_a_defocus_during_a_run_is_noticed(preset, fault):
    bench = small_bench(preset, faults=fault)
    frames = list(bench.prepare(patterns.designed(33, 20), calibration_of(preset), survey=False).frames(3))
    assert (frames[0].flags, frames[2].flags) == (Flag.NONE, Flag.RIG_MOVED)
    with pytest.raises(CalibrationError, match="moved"):
        bench.acquire(patterns.designed(33, 20), calibration_of(preset), survey=False)


@pytest.mark.parametrize("family", ["designed", "gaussian"])
@pytest.mark.parametrize("shift_px", [1.5, 4, 10, 40])
def test_so_is_a_knock_of_any_size(family, shift_px):
    run = small_bench(faults={"knocks": [(5, shift_px)]}).prepare(
        patterns.named(family, 33, 20), calibration_of(), survey=False
    )
    assert list(run.frames(2))[1].flags == Flag.RIG_MOVED


@pytest.mark.parametrize("period", [2, 4, 8, 16])
def test_a_grating_that_beats_with_the_patterns_is_no_knock(period):
    bench = small_bench("swir")
    bench.set_scene(np.tile(np.arange(320) % period < period / 2, (320, 1)) * np.float32(0.95) + 0.02)
    assert bench.acquire(patterns.hadamard(32, 43), calibration_of("swir"), survey=False).good


@pytest.mark.parametrize("fault", [{"knocks": [(100, 1.5)]}, {"knocks": [(100, 10)]}, {"defocus": [(100, 4)]}, {}])
def test_so_it_is_during_a_video(fault):
    run = small_bench(scene="builtin:moving", faults=fault).prepare(Video(30), calibration_of())
    flags = [frame.flags for frame in run.frames(run.frames_in(3))]
    assert set(flags[:25]) == {Flag.NONE}
    assert set(flags[-25:]) == {Flag.RIG_MOVED if fault else Flag.NONE}


@pytest.mark.parametrize(
    ("fault", "name"),
    [
        ({"offset_v": -0.05}, "clips at zero"),
        ({"clips_v": 3.2}, "clips below full scale"),
        ({"coupling_s": 0.5}, "AC-coupled"),
    ],
)
def test_a_faulty_amplifier_is_refused_by_name(fault, name):
    with pytest.raises(CalibrationError, match=name):
        small_bench("photodiode", photodiode=fault).calibrate()
    bench = small_bench("photodiode", photodiode=fault)
    bench.set_scene(np.ones((64, 96)))
    assert any(name in finding.value and finding.grade == "poor" for finding in check_devices(bench))


@pytest.mark.parametrize(
    ("fault", "flags"),
    [({"offset_v": -0.01}, Flag.NONE), ({"offset_v": -0.2}, Flag.CLIPPED), ({"clips_v": 0.9}, Flag.CLIPPED)],
)
def test_clipping_after_calibration_is_mended_or_flagged(fault, flags):
    chosen, scores = patterns.designed(32, 43).shown_as(bits=8), []
    for changes in ({}, fault):
        bench = small_bench("photodiode", photodiode=changes)
        frame = bench.acquire(chosen, calibration_of("photodiode"))
        scores.append(scene_psnr(reconstruct(frame, "linear"), bench, frame) if frame.good else np.inf)
    assert frame.flags == flags
    assert scores[1] > scores[0] - 0.3


def test_dim_beads_are_not_dark_and_every_pass_is_averaged():
    bench, scene = small_bench("photodiode", light={"photons_per_mirror_s": 4e9}), np.zeros((32, 32))
    scene[8, 9] = scene[20, 22] = 0.03
    bench.set_scene(scene)
    one, eight = (
        bench.acquire(patterns.hadamard(32, 512).shown_as("offset"), calibration_of("photodiode"), average=n)
        for n in (1, 8)
    )
    assert np.median(one.variance / eight.variance) == pytest.approx(8, rel=0.05)
    assert reconstruct(eight)[7:10, 8:11].sum() == pytest.approx(0.03, rel=0.2)


def test_a_flickering_scene_is_in_step():
    bench, spot = small_bench("photodiode", scene_fps=1000.0), np.hypot(*(np.indices((32, 32)) - 11)) < 5
    bench.set_scene(0.02 + np.multiply.outer(0.55 + 0.35 * np.sin(2 * np.pi * 0.012 * np.arange(500)), spot))
    assert all(frame.good for frame in bench.prepare(HADAMARD, calibration_of("photodiode")).frames(6))


def test_a_photon_counter_calibrates_and_its_few_counts_are_poisson():
    bench, calibration = calibrated(SteppedDetector(Counter()))
    assert calibration.response.exposure_s < 1
    assert all(finding.grade == "good" for finding in check_devices(bench))
    bench.detector.device.scene = photo(32)
    frames = list(bench.prepare(patterns.hadamard(32, 16), calibration, exposure_s=1e-4).frames(100))
    assert all(frame.good for frame in frames)
    scatter = np.var([frame.readings for frame in frames], 0, ddof=1)
    assert np.mean(scatter[0, 2:] / np.mean([frame.variance for frame in frames], 0)[0, 2:]) == pytest.approx(
        1, abs=0.2
    )


def test_a_labs_own_class_can_be_inverted():
    bench, calibration = calibrated(
        open_detector({"class": f"{__name__}:Counter", "rate": 1e8, "sign": -1, "inverted": True})
    )
    bench.detector.device.scene = photo(32)
    assert psnr(reconstruct(bench.acquire(HADAMARD, calibration), "linear"), photo(32)) > 20


@pytest.mark.parametrize("preset", ["photodiode", "testbed"])
def test_a_modulator_without_greys_calibrates(preset):
    scores = []
    for binary in (False, True):
        bench = small_bench(preset)
        if binary:
            bench.modulator.limits = ModulatorLimits(bench.modulator.limits.shape, {1: Depth(40000, 105e-6)})
        bench.set_scene(photo(32 if preset == "photodiode" else 99))
        frame = bench.acquire(patterns.designed(32, 20).shown_as(bits=1), bench.calibrate())
        scores.append(scene_psnr(reconstruct(frame, "linear"), bench, frame))
    assert scores[1] > scores[0] - 0.3


def test_another_labs_camera_survives_stray_light_and_notices_a_knock():
    optics = otherlab.Optics(2.2, (110, 130), 20)
    camera = otherlab.Camera(optics)
    bench = Bench(SteppedModulator(otherlab.Projector(optics)), SteppedDetector(camera))
    calibration = bench.calibrate(
        lambda step: setattr(optics, "scene", np.full(otherlab.SHAPE, float(step == "white")))
    )
    optics.scene = photo(260)[:220]
    run, snap, taken = bench.prepare(patterns.designed(33, 20), calibration), camera.snap, []
    clean = reconstruct(next(run.frames(1)), "linear")

    def with_a_window_opened(exposure_s):
        taken.append(1)
        return snap(exposure_s) + np.linspace(0, 150, 130).astype(np.uint16) * (len(taken) > 17)

    camera.snap = with_a_window_opened
    frame = next(run.frames(1))
    assert psnr(reconstruct(frame, "linear"), clean) > 10 + psnr(reconstruct(frame, "linear", corrections=False), clean)
    camera.snap = lambda exposure_s: np.roll(snap(exposure_s), 1, 0)
    assert next(run.frames(1)).flags == Flag.RIG_MOVED
