import re
from contextlib import closing

import numpy as np
import pytest

from muxcam.drivers import (
    DeviceBusyError,
    DeviceDisconnectedError,
    DeviceNotFoundError,
    Flag,
    Playback,
    SettingsError,
    fastest_timing,
)
from muxcam.drivers.basler import frames_skipped
from muxcam.drivers.devices import open_detector
from muxcam.instrument.check import check_devices
from muxcam.simulator.emulators.alp import AlpEmulator
from muxcam.simulator.emulators.basler import BaslerEmulator

FRAME = np.random.default_rng(0).integers(0, 1000, (48, 64), np.uint16)
OTHER_SOFTWARE = {
    "PixelFormat": "Mono8",
    "Gamma": 0.45,
    "Gain": 12.0,
    "DigitalShift": 2,
    "ExposureAuto": "Continuous",
    "GainAuto": "Continuous",
    "ExposureMode": "TriggerWidth",
    "AcquisitionMode": "SingleFrame",
    "ReverseX": True,
    "BinningVertical": 2,
    "Width": 20,
    "OffsetX": 8,
    "TriggerActivation": "FallingEdge",
    "TriggerDelay": 5000.0,
    "TriggerSelector": "FrameBurstStart",
    "TriggerMode": "On",
}


@pytest.fixture
def rig(lab):
    return lab(AlpEmulator(), BaslerEmulator())


def sees(rig, frame):
    rig.rig.detector.snap = lambda exposure_s: frame


def test_pylon_gives_every_12_bit_value_exactly(rig):
    frame = np.linspace(0, 4095, FRAME.size).astype(np.uint16).reshape(FRAME.shape)
    sees(rig, frame)
    camera = rig.open().detector
    assert np.array_equal(camera.snap(1e-3), frame)
    assert (camera.limits.full_scale, camera.limits.shortest_period_s) == (4095, 1 / 120)


def test_pylon_region_and_binning(rig):
    sees(rig, FRAME)
    with rig.open() as bench:
        whole = bench.detector.identity
    camera = rig.open(detector={"binning": 2, "region": [2, 4, 16, 20]}).detector
    assert np.array_equal(camera.snap(1e-3), FRAME.reshape(24, 2, 32, 2).sum((1, 3))[2:18, 4:24])
    assert camera.identity != whole


def test_pylon_camera_left_in_another_mode_by_other_software(lab, code):
    rig = lab(AlpEmulator(), BaslerEmulator(OTHER_SOFTWARE))
    sees(rig, FRAME)
    bench = rig.open()
    assert np.array_equal(bench.detector.snap(1e-3), FRAME)
    assert code(bench).plays_in_step()


def test_pylon_damaged_frame_keeps_its_place(rig, code):
    run = code(rig.open())
    rig.rig.detector.inject("failed", 5)
    brightness = run.start().read()
    assert np.flatnonzero(np.isnan(brightness)).tolist() == [5]
    assert run.matches(brightness)


def test_pylon_lost_trigger_is_flagged_and_the_next_pass_is_right(rig, code):
    bench = rig.open()
    run = code(bench)
    rig.rig.detector.inject("lost", 7)
    first, second = Playback(bench.modulator, bench.detector, run.playlist, run.timing).passes(2)
    assert (first.fault, second.fault) == (Flag.OUT_OF_STEP, Flag.NONE)
    assert run.matches(second.patterns.mean(1))


def test_pylon_unplugged_during_capture(rig, code):
    bench = rig.open()
    run = code(bench)
    with closing(Playback(bench.modulator, bench.detector, run.playlist, run.timing).passes()) as passes:
        next(passes)
        rig.detector.unplug()
        with pytest.raises(DeviceDisconnectedError, match="Basler"):
            next(passes)
    with pytest.raises(DeviceDisconnectedError):
        bench.detector.snap(1e-3)
    assert rig.rig.modulator.run is None


@pytest.mark.parametrize(
    ("last", "now", "skipped", "remembered"),
    [
        (None, 0, 0, 0),
        (4, 5, 0, 5),
        (4, 8, 3, 8),
        (65535, 1, 0, 1),
        (65534, 2, 2, 2),
        (0, 0, 0, 0),
        (4, 2**64 - 1, 0, 5),
    ],
)
def test_pylon_block_ids_reveal_lost_frames(last, now, skipped, remembered):
    assert frames_skipped(last, now) == (skipped, remembered)


@pytest.mark.parametrize(
    ("table", "error", "words"),
    [
        ({"serial": 1234}, DeviceNotFoundError, "0815-0000"),
        ({"region": [0, 0, 48, 100]}, SettingsError, "Width to 100. It takes 1 to 64 .* region"),
        ({"binning": 9}, SettingsError, "binning"),
        ({"trigger_line": 7}, SettingsError, "offers Line1, Line2, Line3"),
        ({"address": "127.0.0.1"}, SettingsError, "gige"),
    ],
)
def test_pylon_says_why_it_cannot_be_opened(rig, table, error, words):
    with pytest.raises(error, match=words):
        rig.open(detector=table)
    assert not rig.detector.is_open


def test_pylon_camera_held_by_another_program(rig):
    with closing(open_detector(rig.detector.table)), pytest.raises(DeviceBusyError, match="pylon Viewer"):
        rig.open()


def test_pylon_colour_model_is_made_linear(lab):
    sees(rig := lab(AlpEmulator(), BaslerEmulator(colour=True)), FRAME)
    assert np.array_equal(rig.open().detector.snap(1e-3), FRAME)


def problems(bench):
    return {found.name: found.advice for found in check_devices(bench) if found.grade != "good"}


def test_pylon_rolling_shutter_is_waited_for(lab):
    bench = lab(AlpEmulator(), BaslerEmulator(readout_s=1 / 45)).open()
    timing = fastest_timing(bench.modulator.limits, bench.detector.limits, 1, 0.03)
    assert timing.period_s > timing.show_s == pytest.approx(0.03 + 1 / 45)
    assert not problems(bench)


def test_pylon_rolling_shutter_that_is_not_reported_is_found_and_the_advice_cures_it(lab):
    rig = lab(AlpEmulator(), BaslerEmulator(readout_s=1 / 45, tells_shutter=False))
    with rig.open() as bench:
        ((name, advice),) = problems(bench).items()
    readout_s = float(re.search(r"readout_s = ([\d.]+)", advice)[1])
    assert name == "Shutter"
    assert 1 / 45 <= readout_s < 2 / 45
    assert not problems(rig.open(detector={"readout_s": readout_s}))
