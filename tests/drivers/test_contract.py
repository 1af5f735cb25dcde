"""What every modulator and detector must do, judged only by the light.

With --bench FILE the same tests run on that bench's real devices. Point them at a still, lit scene.
"""

from contextlib import closing
from dataclasses import replace
from pkgutil import resolve_name

import numpy as np
import pytest
from benches import SMALL_CAMERA

from muxcam.calibration.probe import Probe
from muxcam.drivers import DeviceError, Flag, Placement, Playback, Playlist, SettingsError, Timing
from muxcam.instrument import Bench
from muxcam.instrument.check.light import measure_light
from muxcam.simulator.emulators import emulate

# By name, because a lab's own computer may lack what the emulators need.
ALP, DLPC900 = ("alp:AlpEmulator",), ("dlpc900:Dlpc900Emulator",)
EMULATED = {
    "dlpc900-pylon": (DLPC900, ("basler:BaslerEmulator",)),
    "dlpc900-serial": (DLPC900, ("boards:SerialEmulator",)),
    "dlpc900_dual-nidaq_burst": ((*DLPC900, 4), ("nidaq:NiDaqEmulator", "burst")),
    "alp-truevolt_34465a": (ALP, ("meters:TruevoltEmulator", "34465A")),
    "alp-truevolt_34461a": (ALP, ("meters:TruevoltEmulator", "34461A")),
    "alp-keithley": (ALP, ("meters:KeithleyEmulator",)),
    "alp-nidaq": (ALP, ("nidaq:NiDaqEmulator",)),
    "alp-serial_sketch_in_simavr": (ALP, ("boards:SimavrEmulator",)),
    "monitor-opencv": (("monitor:MonitorEmulator",), ("opencv:WebcamEmulator",)),
}
SIMULATED = ["sim:swir", "sim:photodiode"]
LAB_CLASSES = """
from muxcam.simulator import PRESETS, Rig

rig = Rig(PRESETS["photodiode"])

class Projector:
    shape, show = rig.modulator.limits.shape, rig.modulator.show

class Diode:
    shape, full_scale, snap = (1, 1), rig.detector.limits.full_scale, rig.detector.snap
"""


def pytest_generate_tests(metafunc):
    real = metafunc.config.getoption("--bench")
    metafunc.parametrize(
        "source", [real] if real else [*SIMULATED, *EMULATED, "lab_classes"], indirect=True, scope="module"
    )


@pytest.fixture(scope="module")
def source(request, tmp_path_factory):
    if request.param == "lab_classes":
        path = tmp_path_factory.mktemp("lab") / "bench.toml"
        path.with_name("contract_lab.py").write_text(LAB_CLASSES)
        path.write_text('[modulator]\nclass = "contract_lab:Projector"\n[detector]\nclass = "contract_lab:Diode"')
        yield path
        return
    if request.param not in EMULATED:
        yield request.param
        return
    modulator, detector = (
        resolve_name(f"muxcam.simulator.emulators.{name}")(*options) for name, *options in EMULATED[request.param]
    )
    with emulate(modulator, detector, **(SMALL_CAMERA if "camera" in detector.physics else {})) as emulated:
        yield emulated.path


@pytest.fixture(scope="module")
def holder(source):
    """The open bench, in a list so that a test can open it again."""
    benches = [Bench.open(source)]
    yield benches
    benches[-1].close()


@pytest.fixture
def bench(holder):
    yield holder[-1]
    holder[-1].modulator.stop()
    holder[-1].detector.stop()


@pytest.fixture
def probe(bench):
    return Probe(bench.modulator, bench.detector, delay_s=bench.settings.acquisition.delay_s)


@pytest.fixture(scope="module")
def light(holder):
    bench = holder[-1]
    defaults = bench.settings.acquisition
    return measure_light(Probe(bench.modulator, bench.detector, delay_s=defaults.delay_s), defaults.exposure_s)


@pytest.fixture
def timing(probe, light):
    settling_s = 200e-6 * (probe.detector.limits.response != "integrates")
    return probe.timing(1, light.exposure_s, max(probe.delay_s, settling_s))


@pytest.fixture
def run(bench, code, timing):
    return code(bench, 24, timing.exposure_s, timing.delay_s)


def shares(probe, light, playlist, timing):
    return light.share(probe.frames(probe.measure(playlist, timing).patterns))


def test_limits_are_sound(bench):
    modulator, detector = bench.modulator.limits, bench.detector.limits
    assert min(*modulator.shape, *detector.shape) >= 1
    assert 1 in modulator.depths
    assert all(
        depth.capacity > 3 and 0 <= depth.shortest_s < modulator.longest_s for depth in modulator.depths.values()
    )
    assert 0 < detector.shortest_s <= detector.longest_s
    assert detector.full_scale > 0


def test_a_held_image_is_seen_without_triggers(bench, light):
    assert light.on.shape == bench.detector.limits.shape
    assert light.on.mean() > light.off.mean() + 6 * light.noise / np.sqrt(light.on.size)
    assert light.on.max() <= bench.detector.limits.full_scale


def test_each_reading_belongs_to_its_pattern(probe, light, run):
    assert shares(probe, light, run.playlist, run.timing) == pytest.approx(run.on, abs=0.1)


def test_a_looped_list_stays_in_step(bench, light, run):
    playback = Playback(bench.modulator, bench.detector, run.playlist.select(range(9)), run.timing)
    with closing(playback.passes(3)) as passes:
        for one in passes:
            assert one.fault is Flag.NONE
            frames = one.patterns.reshape(-1, *light.on.shape)
            assert light.share(frames) == pytest.approx(run.on[:9], abs=0.1)


def test_nothing_is_left_over_from_an_abandoned_run(probe, light, run):
    with closing(
        Playback(probe.modulator, probe.detector, run.playlist.select(range(5)), run.timing).passes()
    ) as passes:
        next(passes)
    assert shares(probe, light, run.playlist.select(range(7, 0, -1)), run.timing) == pytest.approx(
        run.on[7:0:-1], abs=0.1
    )


def test_masks_may_be_boolean_or_0_and_255_or_in_fortran_order(probe, timing):
    height, width = probe.shape
    mask = np.add.outer(np.arange(height) >= height // 2, np.arange(width) >= 0.48 * width)
    forms = [mask, mask * np.uint8(255), mask * np.uint8(1), np.asfortranarray(mask * np.uint8(255)), ~mask]
    result = probe.measure(Playlist.of(forms, bits=1), timing)
    *same, other = result.patterns
    difference = np.abs(other - same[0]).mean()
    assert all(np.abs(frame - same[0]).mean() < 0.1 * difference for frame in same)


def test_greys_pass_their_share_of_the_light(probe, light, timing):
    levels, placement = np.array([0, 64, 128, 192, 255], np.uint8), Placement((1, 1), repeats=probe.shape)
    if probe.detector.limits.response == "samples":
        # One instant cannot add up the bit planes, so they are shown one by one.
        planes = np.unpackbits(levels)[:, None, None]
        seen = shares(probe, light, Playlist(len(planes), planes.__getitem__, placement, 1), timing)
        seen = seen.reshape(-1, 8) @ 2.0 ** np.arange(7, -1, -1)
    else:
        whole = probe.timing(8, light.exposure_s)
        playlist = Playlist(len(levels), levels[:, None, None].__getitem__, placement)
        seen = shares(probe, light, playlist, replace(whole, period_s=whole.period_s + 1e-3))
    seen = (seen - seen[0]) / (seen[-1] - seen[0])
    assert np.all(np.diff(seen) > 0)
    # A projector may bend its greys as it likes.
    assert seen == pytest.approx(levels / 255, abs=0.05 if probe.modulator.limits.triggered else 0.35)


def test_a_detector_gives_no_more_than_it_was_armed_for(probe, run):
    if not probe.triggered:
        with pytest.raises(SettingsError, match="no trigger"):
            run.start()
        return
    probe.modulator.load(run.playlist, run.timing)
    probe.detector.arm(run.timing, 5)
    assert not probe.detector.read(0.02)
    probe.modulator.start()
    assert len(run.read(5)) == 5
    assert not probe.detector.read(0.05)
    probe.detector.stop()
    with pytest.raises(DeviceError, match="not armed"):
        probe.detector.read(0.0)


def test_a_modulator_refuses_what_it_cannot_show(bench, run):
    limits, load = bench.modulator.limits, bench.modulator.load
    with pytest.raises(SettingsError):
        bench.modulator.show(np.zeros(np.add(limits.shape, 1), np.uint8))
    with pytest.raises(SettingsError):
        bench.modulator.show(np.zeros(limits.shape, float))
    with pytest.raises(SettingsError):
        load(replace(run.playlist, count=limits.depths[1].capacity + 1), run.timing)
    with pytest.raises(SettingsError):
        load(run.playlist, Timing(1e-7, 1.0))


def test_a_detector_refuses_an_exposure_beyond_its_limits(bench):
    with pytest.raises(SettingsError, match="exposures"):
        bench.detector.snap(2 * bench.detector.limits.longest_s)


def test_an_upload_reports_progress_and_can_be_abandoned(probe, light, run):
    def give_up(done, total):
        assert 0 < done <= total
        raise KeyboardInterrupt

    assert 0 <= probe.modulator.upload_s(run.playlist) < 60
    with pytest.raises(KeyboardInterrupt if probe.modulator.limits.triggered else SettingsError):
        probe.modulator.load(run.playlist, run.timing, give_up)
    with pytest.raises((DeviceError, SettingsError)):
        probe.modulator.start()
    assert shares(probe, light, run.playlist.select(range(4)), run.timing) == pytest.approx(run.on[:4], abs=0.1)


def test_stopping_and_closing_twice_is_safe_and_frees_the_devices(source, holder, light, run):
    old = holder[-1]
    for device in (old.modulator, old.detector):
        for action in (device.stop, device.stop, device.close, device.close, device.stop):
            action()
    holder.append(new := Bench.open(source))
    assert (new.modulator.identity, new.detector.identity) == (old.modulator.identity, old.detector.identity)
    assert (new.modulator.limits, new.detector.limits) == (old.modulator.limits, old.detector.limits)
    probe = Probe(new.modulator, new.detector, delay_s=new.settings.acquisition.delay_s)
    assert shares(probe, light, run.playlist.select(range(4)), run.timing) == pytest.approx(run.on[:4], abs=0.1)
