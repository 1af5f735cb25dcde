import numpy as np
import pytest

from muxcam.drivers import (
    DeviceDisconnectedError,
    DeviceError,
    DeviceNotFoundError,
    Playback,
    SettingsError,
    TriggerError,
    fastest_timing,
)
from muxcam.simulator.emulators.alp import AlpEmulator
from muxcam.simulator.emulators.opencv import WebcamEmulator


def played(run):
    return Playback(run.bench.modulator, run.bench.detector, run.playlist, run.timing).once().patterns.mean(1)


@pytest.mark.parametrize("manual", [1, 0.25])
def test_opencv_camera_left_in_automatic_exposure_with_stale_frames(lab, code, manual):
    run = code(lab(AlpEmulator(), WebcamEmulator(manual)).open(), 8)
    assert run.matches(played(run))


def test_opencv_too_few_frames_flushed_is_an_error_and_not_a_shift(lab, code):
    with pytest.raises(TriggerError, match="stale frames"):
        played(code(lab(AlpEmulator(), WebcamEmulator(queued=2)).open(detector={"stale_frames": 1}), 8))


def test_opencv_16_bit_frames(lab):
    camera = lab(AlpEmulator(), WebcamEmulator()).open(detector={"bits": 16, "shape": [48, 64]}).detector
    assert (camera.snap(1e-3).dtype, camera.limits.full_scale) == (np.uint16, 65535)


def test_opencv_one_clipped_colour_saturates_its_pixel(lab):
    rig = lab(AlpEmulator(), WebcamEmulator())
    rig.detector.retrieve = lambda: (True, np.array([[[255, 30, 0], [90, 30, 0]]], np.uint8))
    assert rig.open().detector.snap(1e-3).tolist() == [[255, 40]]


def test_opencv_stepped_exposures_span_whole_grey_cycles(lab):
    bench = lab(AlpEmulator(), WebcamEmulator()).open()
    assert fastest_timing(bench.modulator.limits, bench.detector.limits, 8, 0.012).exposure_s == pytest.approx(
        3 * 3450e-6
    )


def test_opencv_unplugged_during_capture(lab):
    rig = lab(AlpEmulator(), WebcamEmulator())
    camera = rig.open().detector
    rig.detector.unplug()
    with pytest.raises(DeviceDisconnectedError):
        camera.snap(1e-3)


@pytest.mark.parametrize(
    ("manual", "table", "error", "words"),
    [
        (1, {"index": 3}, DeviceNotFoundError, "camera 3"),
        (1, {"exposure": -5}, SettingsError, "exposure = -5 for 1"),
        (1, {"gain": 4}, SettingsError, "gain"),
        (1, {"shape": [480, 640]}, SettingsError, "48x64"),
        (None, {}, DeviceError, "automatic exposure"),
    ],
)
def test_opencv_settings_are_read_back(lab, manual, table, error, words):
    rig = lab(AlpEmulator(), WebcamEmulator(manual))
    with pytest.raises(error, match=words):
        rig.open(detector=table)
    assert not rig.detector.is_open
