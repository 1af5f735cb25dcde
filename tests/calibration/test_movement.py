import pytest
from benches import calibration_of, small_bench

from muxcam.calibration import CalibrationError
from muxcam.calibration.movement import measure_movement
from muxcam.drivers import Hooks
from muxcam.instrument import patterns
from muxcam.simulator import PRESETS


def knocked(preset, mirrors):
    optics = PRESETS[preset].optics
    down, across = optics.shift_px
    return small_bench(preset, optics={"shift_px": (down, across + mirrors / optics.mirrors_per_pixel)})


@pytest.mark.parametrize(("preset", "tolerance"), [("testbed", 0.05), ("swir", 0.4)])
@pytest.mark.parametrize("mirrors", [0, 0.6, 3, 21])
def test_it_measures_a_knock_on_an_ordinary_scene(preset, tolerance, mirrors):
    calibration, bench = calibration_of(preset), knocked(preset, mirrors)
    movement = measure_movement(bench.modulator, bench.detector, calibration, calibration.response.exposure_s, Hooks())
    assert movement.shift_mirrors == pytest.approx(mirrors, abs=tolerance, rel=0.05)
    assert bench.detector.exposures <= 8


@pytest.mark.parametrize(
    "other",
    [
        lambda: knocked("testbed", 4),
        lambda: small_bench(optics={"flip": False}),
        lambda: small_bench(optics={"rotation_deg": 40}),
        lambda: small_bench("swir"),
        lambda: small_bench("photodiode"),
    ],
)
def test_a_calibration_is_refused_on_a_bench_that_it_does_not_fit(other):
    with pytest.raises(CalibrationError, match="muxcam calibrate"):
        other().acquire(patterns.designed(33, 10), calibration_of())
