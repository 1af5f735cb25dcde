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
from muxcam.instrument.check import check_devices
from muxcam.simulator.emulators.alp import AlpEmulator
from muxcam.simulator.emulators.dlpc900 import Dlpc900Emulator
from muxcam.simulator.emulators.opencv import WebcamEmulator


def played(run):
    return Playback(run.bench.modulator, run.bench.detector, run.playlist, run.timing).once().patterns.mean(1)


@pytest.mark.parametrize(
    ("backend", "manual"), [("v4l2", 1), ("v4l2", 0.25), ("dshow", 1), ("msmf", 1), ("avfoundation", 1)]
)
def test_opencv_camera_left_in_automatic_exposure_with_stale_frames(lab, code, backend, manual):
    run = code(lab(Dlpc900Emulator(5), WebcamEmulator(manual, backend=backend)).open(), 8)
    assert run.matches(played(run))


@pytest.mark.parametrize(
    ("backend", "obeys", "grade"),
    [("msmf", True, "good"), ("msmf", False, "poor"), ("dshow", True, "good"), ("avfoundation", True, "fair")],
)
def test_opencv_exposure_is_verified_by_the_light(lab, backend, obeys, grade):
    rig = lab(Dlpc900Emulator(5), WebcamEmulator(backend=backend))
    rig.detector.obeys_exposure = obeys
    problems = {found.name: found.grade for found in check_devices(rig.open()) if found.grade != "good"}
    assert problems == ({} if grade == "good" else {"Exposure": grade})


@pytest.mark.parametrize(("backend", "words"), [("msmf", "exposure = 50 for -7"), ("avfoundation", "macOS")])
def test_opencv_exposure_that_the_backend_cannot_set(lab, backend, words):
    with pytest.raises(SettingsError, match=words):
        lab(Dlpc900Emulator(5), WebcamEmulator(backend=backend)).open(detector={"exposure": 50})


def test_opencv_too_few_frames_flushed_is_an_error_and_not_a_shift(lab, code):
    with pytest.raises(TriggerError, match="stale frames"):
        played(code(lab(AlpEmulator(), WebcamEmulator(queued=2)).open(detector={"stale_frames": 1}), 8))


@pytest.mark.parametrize("backend", ["v4l2", "dshow"])
def test_opencv_16_bit_frames(lab, backend):
    rig = lab(Dlpc900Emulator(5), WebcamEmulator(backend=backend))
    camera = rig.open(detector={"bits": 16, "shape": [48, 64]}).detector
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
