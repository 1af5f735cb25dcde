"""The camera against the EMVA's own reference software."""

import warnings

import cv2
import numpy as np
import pytest

from muxcam.simulator.camera import Sensor
from muxcam.simulator.settings import CameraSettings


def test_emva1288_recovers_the_sensor(tmp_path, monkeypatch):
    monkeypatch.setattr(np, "asfarray", lambda values: np.asarray(values, float), raising=False)
    settings = CameraSettings(shape=(120, 160), prnu=0.01, hot_pixels=0, dead_pixels=0)
    random = np.random.default_rng(0)
    sensor, lines = Sensor.drawn(settings, random), ["v 4.0", "n 12 160 120"]
    for step, count in [*((step, 2) for step in range(1, 51)), (22, 16)]:
        exposure_ns = step * 200_000
        for photons in (step * 700.0, 0.0):
            lines.append(f"b {exposure_ns} {photons}" if photons else f"d {exposure_ns}")
            for _ in range(count):
                frame = sensor.read_out(np.full(settings.shape, photons, np.float32), exposure_ns / 1e9, random)
                lines.append(f"i {len(lines)}.png")
                cv2.imwrite(str(tmp_path / lines[-1][2:]), frame)
    (tmp_path / "descriptor.txt").write_text("\n".join(lines))

    with warnings.catch_warnings(action="ignore"):
        from emva1288 import process

        images = process.ParseEmvaDescriptorFile(str(tmp_path / "descriptor.txt")).images
        found = process.Results1288(process.Data1288(process.LoadImageData(images).data).data)
        measured = [found.K, found.QE / 100, found.sigma_d, found.PRNU1288 / 100]
    given = [settings.gain_dn_per_electron, settings.quantum_efficiency, settings.read_noise_electrons, settings.prnu]
    assert measured == pytest.approx(given, rel=0.03)
