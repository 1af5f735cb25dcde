import os
import re
from contextlib import closing

import numpy as np
import pytest
from mm_test_adapters import device_adapter_path

from muxcam.drivers import DeviceError, DeviceNotFoundError, Flag, Playback, SettingsError, Timing
from muxcam.drivers.devices import open_detector
from muxcam.drivers.polling import poll
from muxcam.instrument.check import check_devices
from muxcam.simulator.emulators.dlpc900 import Dlpc900Emulator
from muxcam.simulator.emulators.micromanager import MicroManagerEmulator

# The core and its demo camera, with nothing added. It has no trigger, so another property stands in, and it runs free.
DEMO = {
    "driver": "micromanager",
    "folder": str(device_adapter_path()),
    "adapter": "DemoCamera",
    "device": "DCam",
    "properties": {"OnCameraCCDXSize": 640, "OnCameraCCDYSize": 480, "PixelType": "16bit", "BitDepth": 12},
    "triggered": {"Mode": "Noise"},
    "arming_s": 0,
}


def demo(**changes):
    return closing(open_detector(DEMO | changes))


def frames_of(camera, count):
    found = []
    while len(found) < count and (batch := camera.read(20.0)):
        found += list(batch.values)
    return np.array(found)


def test_the_real_core_gives_single_frames_and_runs():
    path = os.environ["PATH"]
    with demo(region=[8, 16, 100, 200]) as camera:
        assert (camera.limits.shape, camera.limits.full_scale) == ((100, 200), 4095)
        assert "from 8,16" in camera.identity
        short, long = (camera.snap(exposure_s) for exposure_s in (1e-3, 4e-3))
        assert long.dtype == np.uint16
        assert 0 < short.max() < long.max()
        for count in (5, None, 3):
            camera.arm(Timing(1e-3, 0.1), count)
            assert frames_of(camera, count or 7)[:7].shape == (count or 7, 100, 200)
        assert not camera.read(0.05)
        assert camera.snap(1e-3).shape == (100, 200)
    assert os.environ["PATH"] == path


def test_the_real_cores_full_buffer_is_an_error_and_not_a_shift():
    with demo() as camera:
        camera._core.setCircularBufferMemoryFootprint(3)
        camera.arm(Timing(1e-4, 0.1), None)
        assert poll(camera._core.isBufferOverflowed, 20)
        with pytest.raises(DeviceError, match="frames were lost"):
            frames_of(camera, 30)


def test_the_real_core_loads_a_configuration_file(tmp_path):
    config = tmp_path / "camera.cfg"
    config.write_text("Device,Mine,DemoCamera,DCam\nProperty,Core,Initialize,1\nProperty,Core,Camera,Mine\n")
    with demo(adapter=None, device=None, config=str(config), triggered=None) as camera:
        assert (camera.limits.triggered, camera.snap(1e-3).shape) == (False, (480, 640))


@pytest.mark.parametrize(
    ("changes", "error", "words"),
    [
        ({"folder": "absent"}, DeviceNotFoundError, "set folder"),
        ({"adapter": "Absent"}, DeviceNotFoundError, "API version"),
        ({"device": "Absent"}, DeviceNotFoundError, "these devices: .*DCam"),
        ({"device": "DWheel"}, DeviceNotFoundError, "cannot open"),
        ({"config": "camera.cfg"}, SettingsError, "either"),
        ({"adapter": None, "device": None, "config": "absent.cfg"}, DeviceNotFoundError, "absent.cfg"),
        ({"triggered": {"Trigger": "External"}}, SettingsError, "no property 'Trigger'. It has: .*Binning"),
        ({"triggered": {"Mode": "Edge"}}, SettingsError, "It offers: .*Noise"),
        ({"untriggered": {"Mode": "Noise"}}, SettingsError, "turn the trigger off"),
        ({"properties": {"PixelType": "32bitRGB"}}, SettingsError, "colour"),
        ({"region": [0, 0, 500, 100]}, SettingsError, "480x640"),
    ],
)
def test_the_real_core_says_why_it_cannot_be_opened(changes, error, words):
    with pytest.raises(error, match=words):
        demo(**changes)


@pytest.fixture
def rig(lab):
    return lab(Dlpc900Emulator(5), MicroManagerEmulator(readout_s=0.02))


@pytest.mark.parametrize("fault", ["lost", "failed"])
def test_a_missing_frame_is_flagged_and_the_next_pass_is_right(rig, code, fault):
    run = code(rig.open())
    rig.rig.detector.inject(fault, 7)
    first, second = Playback(run.bench.modulator, run.bench.detector, run.playlist, run.timing).passes(2)
    assert (first.fault, second.fault) == (Flag.OUT_OF_STEP, Flag.NONE)
    assert run.matches(second.patterns.mean(1))


def test_unplugged_during_capture(rig, code):
    run = code(rig.open()).start()
    rig.detector.unplug()
    with pytest.raises(DeviceError, match="not connected"):
        run.read()


def test_check_finds_timing_that_is_too_hopeful_and_its_advice_cures_it(rig):
    table = {"readout_s": 0, "dead_time_s": 0.001}
    for key in ("readout_s", None):
        with rig.open(detector=table) as bench:
            advice = " ".join(finding.advice for finding in check_devices(bench))
        table |= {key: float(re.search(rf"{key} = ([\d.]*\d)", advice)[1])} if key else {}
    assert not advice.strip()
    assert 0.02 <= table["readout_s"] < 0.04
