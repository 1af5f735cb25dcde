"""Monarch, cameraman and house through the simulated cameras: 109 designed patterns, linear reconstruction."""

import numpy as np
from common import report
from scoring import SCENES, registered_psnr, set11_file

from muxcam.calibration import Calibration
from muxcam.calibration.nominal import nominal
from muxcam.instrument import Bench, patterns, reconstruct


def mean_score(bench: Bench, calibration: Calibration, **options: object) -> float:
    scores = []
    for name in SCENES:
        bench.set_scene(set11_file(name))
        frame = bench.acquire(patterns.designed(33, 109), calibration, **options)
        scores.append(registered_psnr(reconstruct(frame, "linear"), set11_file(name)))
    return float(np.mean(scores))


for preset in ("sim:testbed", "sim:swir"):
    with Bench.open(preset) as bench:
        calibration = bench.calibrate()
        report(f"{preset}, calibrated", mean_score(bench, calibration), "dB", at_least=25.5)
        assumed = nominal(calibration, bench.rig.settings.optics.mirrors_per_pixel)
        report(f"{preset}, without calibration", mean_score(bench, assumed, survey=False), "dB")
