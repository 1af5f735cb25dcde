from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from muxcam.drivers import DeviceDisconnectedError, DeviceNotFoundError
from muxcam.drivers.devices import open_modulator
from muxcam.instrument.check import check_devices
from muxcam.simulator.emulators.basler import BaslerEmulator
from muxcam.simulator.emulators.monitor import MonitorEmulator


def test_monitor_shows_every_mirror_exactly_from_any_thread_on_a_scaled_desktop(lab, monkeypatch):
    monkeypatch.setenv("QT_SCALE_FACTOR", "1.5")
    rig = lab(MonitorEmulator((201, 323)), BaslerEmulator())
    bench = rig.open()
    for image in np.random.default_rng(0).integers(0, 256, (5, 323, 201), np.uint8):
        with ThreadPoolExecutor() as pool:
            pool.submit(bench.modulator.show, image.T).result()
        bench.detector.snap(1e-3)
        assert np.array_equal(rig.rig.modulator.held.tile(0), image.T)
    rig.modulator.unplug()
    with pytest.raises(DeviceDisconnectedError):
        bench.modulator.show(image.T)
    with pytest.raises(DeviceNotFoundError, match="No window"):
        rig.open()


def test_monitor_never_covers_the_only_screen_unasked(lab):
    lab(MonitorEmulator(), BaslerEmulator())
    with pytest.raises(DeviceNotFoundError, match=r"Extend the desktop.*320x240"):
        open_modulator({"driver": "monitor"})


def test_monitor_latency_is_measured(lab):
    rig = lab(MonitorEmulator(latency_s=0.3), BaslerEmulator(), light={"photons_per_mirror_s": 8e4})
    bench = rig.open({"latency_s": 0.01})
    (finding,) = (finding for finding in check_devices(bench) if finding.name == "Latency")
    assert finding.grade == "poor"
    assert "Set latency_s in [modulator]" in finding.advice
    assert float(finding.value.split()[0]) > 250
    assert bench.modulator.latency_s == 0.01
