import sys
import types

import numpy as np
import pytest
from benches import calibration_of, small_bench

from muxcam.calibration import Calibration, assess
from muxcam.drivers import LightError, SettingsError
from muxcam.instrument import Bench, Flag, Reconstruction, Recording, Video, patterns, reconstruct, record, sense
from support import photo, psnr

FULL = patterns.hadamard(16, rate=1)


def cube(bands, side=16):
    places = np.linspace(0, 1, bands, dtype=np.float32)
    return 0.6 * photo(side)[..., None] * (1 - places / 2) + 0.35 * photo(side, name="ascent")[..., None] * places


def test_three_photodiodes_give_colour_in_reflectance(tmp_path):
    bench, scene = small_bench("colour"), cube(3)
    calibration_of("colour").save(tmp_path / "cal.h5")
    bench.set_scene(scene)
    bench.prepare(FULL, Calibration.load(tmp_path / "cal.h5")).record(tmp_path / "run.h5")
    with Recording(tmp_path / "run.h5") as run:
        assert run[0].colour
        assert psnr(reconstruct(run[0]), scene) > 50


def test_a_spectrometer_is_corrected_band_by_band():
    bench, scene = small_bench("spectrometer"), cube(48)
    bench.set_scene(scene)
    frames = list(bench.prepare(FULL, calibration_of("spectrometer")).frames(8))
    assert (frames[0].bands.unit, frames[0].bands.labels[0], frames[0].bands.labels[-1]) == ("nm", 450, 750)
    # The ends have a third of the light, and the middle is bent by over 1%.
    assert np.mean([reconstruct(each, "direct") for each in frames], (0, 1, 2)) == pytest.approx(
        scene.mean((0, 1)), rel=0.005
    )
    scatter = np.var([each.readings for each in frames], 0, ddof=1).mean((1, 2)) / frames[0].variance.mean((1, 2))
    assert scatter == pytest.approx(1, abs=0.25)
    apart = np.dstack([reconstruct(plane) for plane in frames[0].planes()])
    assert psnr(reconstruct(frames[0]), scene) > psnr(apart, scene) + 3


def test_a_saturated_band_spoils_only_itself():
    bench, scene = small_bench("spectrometer"), cube(48)
    scene[..., 20] = 4
    bench.set_scene(scene)
    calibration = calibration_of("spectrometer")
    frame = bench.acquire(FULL, calibration, exposure_s=calibration.response.exposure_s)
    assert frame.flags == Flag.SATURATED
    picture = Reconstruction().process(frame)
    assert np.flatnonzero(np.isnan(picture).any((0, 1))).tolist() == [20]
    assert psnr(np.delete(picture, 20, 2), np.delete(scene, 20, 2)) > 35
    assert np.isfinite(frame.grey().variance).all()


def test_a_range_and_binning(tmp_path):
    (tmp_path / "b.toml").write_text(
        '[simulator]\npreset = "spectrometer"\n[simulator.spectrometer]\npixels = 301\n'
        "[acquisition]\nrange_nm = [600, 499.5]\nbinning = 10"
    )
    with Bench.open(tmp_path / "b.toml", scene=np.full((4, 4), 0.5)) as bench:
        frame = bench.acquire(patterns.hadamard(4, rate=1), bench.calibrate())
    assert frame.bands.labels == pytest.approx(504.5 + 10 * np.arange(10))
    assert reconstruct(frame) == pytest.approx(0.5, abs=0.01)
    with pytest.raises(SettingsError, match="no wavelengths"):
        Bench.open(tmp_path / "b.toml", spectrometer=None, photodiode={})


@pytest.mark.parametrize("preset", ["both-arms", "reference"])
def test_laser_noise_is_divided_out(preset):
    scores, scene, chosen = [], photo(32), patterns.hadamard(32, 512)
    for name, noise in ((preset, 0), (preset, 0.005), ("photodiode", 0.005)):
        bench = small_bench(name, light={"noise": noise})
        bench.set_scene(scene)
        frame = bench.acquire(chosen, bench.calibrate())
        assert frame.bands is None
        assert frame.sensing.exposures == (513 if name == "both-arms" else 1024)
        scores.append(psnr(reconstruct(frame), scene))
    assert scores[1] > scores[0] - 0.3 > scores[2] + 2


@pytest.mark.parametrize("light", [{"beam_mirrors": 14}, {"beam_mirrors": 40}])
def test_the_card_reads_one_under_a_gaussian_beam(tmp_path, light):
    bench = small_bench("photodiode", light=light)
    bench.set_scene(np.ones((96, 96)))
    record([bench.acquire(FULL, calibration := bench.calibrate(), average=4)], tmp_path / "run.h5")
    with Recording(tmp_path / "run.h5") as run:
        picture, flat = reconstruct(run[0]), run[0].sensing.flat_field
    assert picture[flat > flat.max() / 5] == pytest.approx(1, abs=0.03)
    assert "Lit field" in [finding.name for finding in assess(calibration)]


def test_the_lit_field_is_found():
    bench = small_bench("photodiode")
    bench.rig.stage.beam = np.pad(np.ones((32, 48), np.float32), ((8, 24), (36, 12)))
    bench.set_scene(scene := photo(16))
    frame = bench.acquire(FULL, calibration := bench.calibrate())
    assert calibration.beam.field == (8, 36, 32, 48)
    assert psnr(reconstruct(frame), scene) > 38
    assert calibration_of("photodiode").beam is None


def own_bench(tmp_path, monkeypatch, **attributes):
    lab, world = types.ModuleType("banded_lab"), {"scene": 1.0, "mirrors": 0.0}
    random = np.random.default_rng(0)

    def snap(_, exposure_s):
        light = np.mean(world["mirrors"][..., None] * world["scene"] * np.ones(4), (0, 1))
        return 100 + light * np.array([900, 3000, 0, 2000]) + 0.2 * random.standard_normal(4)

    lab.Dmd = type("Dmd", (), {"shape": (16, 16), "show": lambda _, mirrors: world.update(mirrors=mirrors / 255)})
    lab.Detector = type("Detector", (), {"shape": (1, 1), "full_scale": 4095, "snap": snap, **attributes})
    monkeypatch.setitem(sys.modules, "banded_lab", lab)
    (tmp_path / "b.toml").write_text('[modulator]\nclass = "banded_lab:Dmd"\n[detector]\nclass = "banded_lab:Detector"')
    return Bench.open(tmp_path / "b.toml"), world


def test_a_labs_own_class_with_a_band_that_gets_no_light(tmp_path, monkeypatch):
    bench, world = own_bench(tmp_path, monkeypatch, wavelengths_nm=np.array([400, 500, 600, 700]))
    calibration = bench.calibrate(lambda step: world.update(scene=float(step == "white")))
    assert "4, 1 too dark" in [finding.value for finding in assess(calibration)]
    world["scene"] = scene = cube(4)
    picture = reconstruct(bench.acquire(FULL, calibration))
    assert np.isnan(picture[..., 2]).all()
    assert psnr(np.delete(picture, 2, 2), np.delete(scene, 2, 2)) > 40


def test_bands_that_cannot_be_are_refused(tmp_path, monkeypatch):
    for bands, words in (
        (["a", "a", "b", "c"], "of its own"),
        (["a", "b", "c", "complement"], "for each"),
        (range(5000), "4,096"),
    ):
        with pytest.raises(SettingsError, match=words):
            own_bench(tmp_path, monkeypatch, bands=bands)
    bench, world = own_bench(tmp_path, monkeypatch, bands=["a", "b", "reference", "c"])
    with pytest.raises(LightError, match="'reference' sees too little"):
        bench.calibrate(lambda step: world.update(scene=float(step == "white")))


@pytest.mark.parametrize("method", ["unrolled", "linear", "tv", "wavelet", "direct"])
@pytest.mark.parametrize("side", [1, 3])
def test_a_spot_keeps_a_spectrum_of_its_own(method, side):
    places, chosen = np.arange(24), patterns.hadamard(32, rate=1)
    plain = photo(32)[..., None] * np.exp(-(((places - 7) / 3) ** 2)) + 0.2
    spotted, spot = plain.copy(), np.s_[25 : 25 + side, 27 : 27 + side]
    spotted[spot] += 0.1
    with_it, without = (reconstruct(sense(each, chosen, noise=0.32), method)[spot] for each in (spotted, plain))
    # One pixel's noise is itself a tenth of the spot.
    assert np.sqrt(np.mean((np.mean(with_it - without, (0, 1)) / 0.1 - 1) ** 2)) < (0.15 if side == 1 else 0.1)


@pytest.mark.parametrize(("preset", "bands"), [("colour", 3), ("spectrometer", 48)])
def test_video_with_bands(preset, bands):
    bench, before = small_bench(preset, scene_fps=40), cube(bands)
    after = before.copy()
    after[4:12, 4:12] = 0.5 + 0.4 * np.cos(np.linspace(0, 12, bands))
    bench.set_scene(np.array([before] * 40 + [after] * 80))
    run = bench.prepare(Video(4, 16), calibration_of(preset))
    pictures = list(Reconstruction().video(run.frames(run.frames_in(2.5)), 4))
    assert min(psnr(pictures[1], before), psnr(pictures[8], after)) > 24


def test_a_frame_is_taken_after_it_is_asked_for(tmp_path):
    bench, levels, frames = small_bench("photodiode", realtime=True), (0.1, 0.5, 0.9), []
    taken = bench.prepare(patterns.hadamard(4, 4), calibration_of("photodiode")).frames()
    uploads = bench.modulator.uploads
    for level in levels:
        assert bench.modulator.run is None
        bench.set_scene(np.full((4, 4), level))
        frames.append(next(taken).at(level=level))
    assert bench.modulator.uploads == uploads + 1
    assert [reconstruct(each, "linear").mean() for each in frames] == pytest.approx(levels, abs=0.01)
    record(frames, tmp_path / "scan.h5")
    with Recording(tmp_path / "scan.h5") as run:
        assert [each.coordinates["level"] for each in run] == list(levels)
