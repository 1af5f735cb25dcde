"""Files saved in a released format must open, whole, in every later version. Never make the fixtures again."""

import numpy as np
import pytest

from muxcam.calibration import Calibration, assess
from muxcam.instrument import Flag, Reconstruction, Recording, patterns, reconstruct
from muxcam.instrument.files.matrices import read_matrix
from support import ROOT, photo, psnr

FIXTURES = ROOT / "tests" / "fixtures"


def test_a_camera_calibration():
    calibration = Calibration.load(FIXTURES / "calibration-format-1.h5")
    assert calibration.predict(np.full((72, 80), 100, np.uint8)).sum() == pytest.approx(663505.3, rel=1e-4)
    assert {finding.name: finding.value for finding in assess(calibration)}["Scale"] == "2.606 mirrors per pixel"


def test_a_photodiode_calibration():
    calibration = Calibration.load(FIXTURES / "photodiode-calibration-format-1.h5")
    assert calibration.optics is None
    assert {finding.name: finding.value for finding in assess(calibration)}["Settled after"] == "106 µs"


def test_a_spectrometer_calibration_with_an_uneven_beam():
    calibration = Calibration.load(FIXTURES / "spectrometer-calibration-format-1.h5")
    assert calibration.bands.labels == (450, 550, 650, 750)
    assert calibration.white.sum() == pytest.approx(140303.2, rel=1e-4)
    assert calibration.beam.field == (0, 0, 64, 96)
    assert calibration.beam.cells.max() == pytest.approx(1.6968, rel=1e-4)


def test_a_video_schedule_and_weights_of_the_video_network():
    with Recording(FIXTURES / "schedule-format-2.h5") as run:
        assert [frame.schedule_fps for frame in run] == [40] * 4
        *_, linear = Reconstruction("linear").video(run)
        # These weights were never trained.
        *_, network = Reconstruction(weights=FIXTURES / "video-format-1.safetensors").video(run)
    assert psnr(linear, photo(16)) > 33
    assert psnr(network, photo(16)) == pytest.approx(30.6, abs=1.5)


def test_a_recording():
    with Recording(FIXTURES / "recording-format-1.h5") as run:
        good, spoilt, colour = run
        bench = run.segments[0]
        assert (bench.patterns.family, bench.patterns.encoding, bench.patterns.count) == ("designed", "offset", 6)
        assert bench.calibration.devices.detector_shape == bench.raw(0).frames.shape[2:] == (32, 32)
        assert bench.settings["source"] == "bench"
    assert (good.flags, spoilt.flags) == (Flag.NONE, Flag.OUT_OF_STEP)
    sums = [good.readings.sum(), good.variance.sum(), colour.readings.sum()]
    sums += [frame.sensing.forward(photo(*frame.sensing.canvas_shape)).sum() for frame in (good, colour)]
    assert sums == pytest.approx([3332.258, 2.348616, 150568.6, 11718.23, 50189.55], rel=1e-4)
    assert psnr(reconstruct(good, "linear")[16:56, 20:60], photo(40)) > 14
    assert psnr(reconstruct(colour, "linear")[..., 1], photo(256)) > 18


def test_a_recording_of_format_2():
    with Recording(FIXTURES / "recording-format-2.h5") as run:
        bench, first, second = run
        assert run.segments[0].calibration.optics is None
        assert run.segments[0].raw(0).faults.tolist() == [0]
        assert run.segments[1].notes == {"sample": "wing"}
    assert np.all(np.diff(bench.exposure_times_s) > 0)
    assert (second.bands.labels, second.coordinates) == ((450.0, 650.0), {"x_mm": 1.0})
    assert (second.sensing.bank, second.sensing.rows[-1]) == (first.sensing.bank, 59)
    assert psnr(reconstruct(second, "linear")[..., 1], photo(16)) > 15


def test_a_pattern_file():
    masks = read_matrix(FIXTURES / "patterns-format-1.h5").matrix
    assert masks == patterns.encode(patterns.hadamard(128, 520)).displayed
