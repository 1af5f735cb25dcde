"""Calibration on optics of another form than the simulator's, through a lab's two-method classes."""

import numpy as np
import otherlab
import pytest

from muxcam.drivers import SteppedDetector, SteppedModulator
from muxcam.instrument import Bench, patterns, reconstruct, sense
from support import photo, psnr

RIGS = {
    "fine": (2.1, (140, 150), 117.0),
    "partly off the sensor": (1.6, (110, 170), -8.0, (22, -5)),
    "coarse": (8.5, (40, 40), 31.0),
}


@pytest.mark.parametrize("rig", RIGS)
def test_calibration_brings_the_picture_back(rig):
    optics = otherlab.Optics(*RIGS[rig])

    def ask(step):
        optics.scene = np.full(otherlab.SHAPE, float(step == "white"))

    with Bench(SteppedModulator(otherlab.Projector(optics)), SteppedDetector(otherlab.Camera(optics))) as bench:
        calibration = bench.calibrate(ask)
        scene = optics.scene = photo(*otherlab.SHAPE)
        frame = bench.acquire(patterns.designed(33, 43), calibration)

    geometry = calibration.optics.geometry
    errors_px = (optics.to_pixels(*geometry.mirrors) - np.indices(optics.sensor))[:, calibration.optics.interior]
    assert optics.scale * np.sqrt(np.mean((errors_px**2).sum(0))) < (0.05 if rig == "coarse" else 0.02)
    assert np.abs(calibration.grey_response - optics.grey).max() < 0.004
    assert calibration.figures["exposures"] <= 80

    (top, left), (height, width) = frame.sensing.origin, frame.sensing.shape
    truth = scene[top : top + height, left : left + width]
    inner = np.zeros(otherlab.SHAPE, bool)
    inner[22:198, 32:228] = True
    scored = inner[top : top + height, left : left + width] & frame.sensing.crop(frame.sensing.measured)
    ideal = reconstruct(sense(truth, patterns.designed(33, 43)), "linear")
    assert scored.sum() > 15_000
    assert psnr(reconstruct(frame, "linear")[scored], truth[scored]) > psnr(ideal[scored], truth[scored]) - 0.4
