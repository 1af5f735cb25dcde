import numpy as np
import pytest
from benches import small_bench
from scipy import constants

from muxcam.drivers import Playback, Playlist, Timing
from support import photo

IDEAL_DMD = {"leakage": 0, "settling_s": 0, "latency_s": 0, "grey_bend": 0}


def readings(bench, values, timing, bits=1):
    """Of the white card, through uniform mirrors at each of `values`."""
    bench.rig.stage.prepare("white")
    playlist = Playlist.of([np.full(bench.modulator.limits.shape, value, np.uint8) for value in values], bits)
    return Playback(bench.modulator, bench.detector, playlist, timing, verify=False).once().values


@pytest.mark.parametrize("preset", ["testbed", "swir"])
@pytest.mark.parametrize("rotation_deg", [0, 37])
def test_the_relay_conserves_light(preset, rotation_deg):
    relay = small_bench(preset, optics={"rotation_deg": rotation_deg, "halo_mirrors": 10}).detector.relay
    light = relay.illumination[relay.window] * photo(*relay.illumination[relay.window].shape)
    assert relay.image(light).sum() == pytest.approx(light.sum(), rel=0.003)


def test_a_seed_repeats_a_run_and_another_does_not():
    first, again, other = (readings(small_bench(seed=seed), [255], Timing(0.005, 0.01)) for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_faint_light_has_whole_electrons():
    quiet = {"read_noise_electrons": 0, "dsnu_electrons": 0, "dark_dn": 0, "gain_dn_per_electron": 10, "hot_pixels": 0}
    frame = readings(small_bench(camera=quiet, light={"photons_per_mirror_s": 500}), [255], Timing(0.005, 0.01))
    assert frame.max() > 30
    assert not (frame % 10).any()


def test_an_exposure_that_cuts_a_grey_pattern_short_gives_wrong_weights():
    bench = small_bench("photodiode", dmd=IDEAL_DMD, photodiode={"bandwidth_hz": 1e7, "offset_v": 0})
    bench.rig.stage.prepare("white")
    bench.modulator.load(Playlist.of([np.full((64, 96), v, np.uint8) for v in (255, 128, 127)]), Timing(0.004, 0.005))
    for exposure_s, expected in ((0.004, [1, 128 / 255, 127 / 255]), (0.002, [1, 1, 0])):
        bench.detector.arm(Timing(exposure_s, 0.005), 3)
        bench.modulator.start()
        values = bench.detector.read(1).values.ravel()
        bench.modulator.stop()
        assert values / values[0] == pytest.approx(expected, abs=0.002)


def test_mirrors_lose_light_while_they_settle_and_leak_when_off():
    dmd = IDEAL_DMD | {"settling_s": 1e-5, "leakage": 0.01}
    bench = small_bench("photodiode", dmd=dmd, photodiode={"bandwidth_hz": 1e7, "offset_v": 0, "noise_v": 0})
    (short, off), (long, _) = (readings(bench, [255, 0], Timing(s, 2 * s)).ravel() for s in (1e-4, 1e-1))
    assert short / long == pytest.approx(0.901, abs=0.002)
    assert off / long == pytest.approx(0.01, abs=0.001)


@pytest.mark.parametrize("lags", [1, 3, 6.9])
def test_the_amplifier_settles_as_one_pole(lags):
    bench = small_bench("photodiode", dmd=IDEAL_DMD, photodiode={"response": "samples", "offset_v": 0})
    early, final = (readings(bench, [255] * 20, Timing(1e-4, 0.01, n / (2 * np.pi * 14e3))).mean() for n in (lags, 50))
    assert early / final == pytest.approx(1 - np.exp(-lags), abs=0.003)


@pytest.mark.parametrize("exposure_s", [1e-3, 1e-2])
def test_photodiode_noise_follows_its_formula(exposure_s):
    bench = small_bench("photodiode", dmd=IDEAL_DMD, photodiode={"bits": 24, "offset_v": 0})
    volts = readings(bench, [255] * 2000, Timing(exposure_s, 2 * exposure_s, exposure_s))
    bandwidth_hz, gain = 1 / (2 * exposure_s), 1e6
    shot = 2 * constants.e * (volts.mean() / gain) * bandwidth_hz * gain**2
    amplifier = 300e-6**2 * bandwidth_hz / (np.pi / 2 * 14e3)
    assert volts.astype(float).std() == pytest.approx(np.sqrt(shot + amplifier), rel=0.05)


@pytest.mark.parametrize(("exposure_s", "depth"), [(0.005, 0.05 * 2 / np.pi), (0.01, 0)])
def test_flicker_vanishes_over_whole_cycles(exposure_s, depth):
    bench = small_bench("photodiode", dmd=IDEAL_DMD, light={"flicker": 0.05})
    volts = readings(bench, [255] * 100, Timing(exposure_s, 0.0107))
    assert np.ptp(volts) / (2 * volts.mean()) == pytest.approx(depth, abs=0.002)


def test_a_scene_can_move_during_a_pass():
    bench = small_bench("photodiode", scene_fps=100, photodiode={"offset_v": 0})
    bench.set_scene(np.linspace(0.2, 1, 5)[:, None, None] * np.ones((64, 96)))
    playlist = Playlist.of([np.ones((64, 96), bool)] * 5, bits=1)
    volts = Playback(bench.modulator, bench.detector, playlist, Timing(0.005, 0.01, 0.001), verify=False).once().values
    # The middle of each exposure lies a quarter of the way to the next picture, and the video loops.
    assert (volts / volts[0] / 4).ravel() == pytest.approx([0.25, 0.45, 0.65, 0.85, 0.8], abs=0.005)
