import numpy as np
import pytest
from benches import calibration_of, scene_psnr, small_bench

from muxcam.calibration import CalibrationError, PoorCalibrationError, assess, verdict
from muxcam.calibration.nominal import nominal
from muxcam.calibration.report import save_report
from muxcam.drivers import LightError
from muxcam.instrument import patterns, reconstruct
from support import photo


def geometry_error(calibration, bench):
    geometry = calibration.optics.geometry
    errors = (geometry.mirrors - bench.rig.detector.relay.mirrors)[:, calibration.optics.interior]
    return np.sqrt(np.mean((errors**2).sum(0)))


@pytest.mark.parametrize(
    ("preset", "changes"),
    [
        ("testbed", {"optics": {"rotation_deg": 135, "flip": False, "dust": 6}}),
        ("testbed", {"optics": {"rotation_deg": -90, "shift_px": (35, -40)}, "camera": {"hot_pixels": 80}}),
        ("testbed", {"light": {"flicker": 0.05, "drift": 0.02, "room": 0.03}}),
        ("testbed", {"light": {"photons_per_mirror_s": 2e4}}),
        ("swir", {"optics": {"rotation_deg": 52}}),
    ],
    ids=["turned and dusty", "partly off the sensor", "unsteady lamp", "dim lamp", "coarse sensor"],
)
def test_it_finds_the_rig_however_it_lies(preset, changes):
    with small_bench(preset, **changes) as bench:
        calibration = bench.calibrate()
    assert geometry_error(calibration, bench) < (0.02 if preset == "testbed" else 0.05)
    assert np.abs(calibration.grey_response - bench.rig.modulator.grey_response).max() < 0.004
    assert calibration.figures["exposures"] == bench.rig.detector.exposures <= 80


def test_it_measures_noise_blur_halo_and_leakage():
    calibration, settings = calibration_of(), small_bench().rig.settings
    camera = settings.camera
    assert calibration.response.shot_gain == pytest.approx(camera.gain_dn_per_electron, rel=0.05)
    read_dn = camera.gain_dn_per_electron * camera.read_noise_electrons
    assert np.sqrt(calibration.response.read_variance) == pytest.approx(read_dn, rel=0.05)
    assert calibration.optics.blur_mirrors == pytest.approx(settings.optics.blur_mirrors, abs=0.15)
    assert calibration.optics.halos[:, 0].sum() == pytest.approx(settings.optics.halo, abs=0.005)
    assert calibration.leakage == pytest.approx(settings.dmd.leakage, abs=5e-4)
    assert verdict(assess(calibration)) == "good"


def test_it_predicts_a_frame_at_another_exposure():
    calibration, mirrors = calibration_of(), (255 * photo(200, 240, "ascent")).astype(np.uint8)
    with small_bench() as bench:
        bench.rig.stage.prepare("white")
        bench.modulator.show(mirrors)
        frame = np.mean([bench.detector.snap(0.003) for _ in range(8)], 0)
    inside = calibration.optics.interior
    noise_dn = np.sqrt((0.28 * frame[inside].mean() + 3**2) / 8)
    assert np.sqrt(np.mean((calibration.predict(mirrors, 0.003) - frame)[inside] ** 2)) < 1.2 * noise_dn


def test_geometry_works_on_a_textured_card():
    with small_bench() as bench:
        bench.rig.stage.card = 0.1 + 0.9 * photo(200, 240)
        calibration = bench.calibrate()
    assert geometry_error(calibration, bench) < 0.03
    assert "white card" in next(finding.advice for finding in assess(calibration) if finding.name == "Card")


@pytest.mark.parametrize("block", [16, 33, (20, 40)])
def test_one_calibration_serves_any_block_and_beats_none(block):
    calibration, scores = calibration_of(), []
    with small_bench() as bench:
        bench.set_scene(photo(110))
        for used in (calibration, nominal(calibration, 1.75)):
            frame = bench.acquire(patterns.designed(block, rate=0.05), used, survey=False)
            scores.append(scene_psnr(reconstruct(frame, "linear"), bench, frame))
    assert scores[0] > 21 > scores[1] + 4


def test_it_asks_for_dark_and_then_white():
    steps = []
    small_bench().calibrate(steps.append)
    assert steps == ["dark", "white"]


@pytest.mark.parametrize(
    ("changes", "error", "words"),
    [
        ({"light": {"photons_per_mirror_s": 0}}, LightError, "dark"),
        ({"light": {"photons_per_mirror_s": 1e9}}, LightError, "saturated"),
        ({"optics": {"blur_mirrors": 25}}, CalibrationError, "[Ff]ocus"),
        ({"optics": {"circle_mirrors": 12}}, CalibrationError, "only .* pixels"),
    ],
)
def test_a_hopeless_bench_is_refused_with_a_reason(changes, error, words):
    with pytest.raises(error, match=words):
        small_bench(**changes).calibrate()


def test_a_camera_with_gamma_fails_the_check(monkeypatch, tmp_path):
    bench = small_bench()
    expose = bench.detector._expose
    monkeypatch.setattr(bench.detector, "_expose", lambda *given: 4095 * (expose(*given) / 4095) ** 0.7)
    with pytest.raises(PoorCalibrationError, match="gamma") as failure:
        bench.calibrate()
    save_report(failure.value.calibration, tmp_path / "report.svg")
    assert "Verdict: poor" in (tmp_path / "report.svg").read_text(encoding="utf-8")
