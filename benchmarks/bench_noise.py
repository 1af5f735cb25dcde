"""Whether frames report their own noise truly, and what an unsteady lamp costs."""

import numpy as np
from common import report
from scoring import direct_psnr, set11_file

from muxcam.instrument import Bench, patterns, reconstruct
from muxcam.instrument.files.scenes import open_scene

UNSTEADY = {"drift": 0.02, "flicker": 0.05}
PRESETS = {"sim:testbed": (33, 109), "sim:swir": (33, 109), "sim:photodiode": (64, 409)}


def variance_error(preset: str) -> float:
    with Bench.open(preset) as bench:
        frames = list(bench.prepare(patterns.designed(PRESETS[preset][0], 10), bench.calibrate()).frames(40))
    scatter = np.var([frame.readings for frame in frames], 0, ddof=1)
    return 100 * abs(np.mean(scatter / np.mean([frame.variance for frame in frames], 0)) - 1)


def scores(preset: str, light: dict[str, float]) -> dict[str, float]:
    """The lamp is as unsteady during calibration as afterwards."""
    scene = open_scene(set11_file("cameraman"))
    found = {}
    with Bench.open(preset, light=light) as bench:
        calibration = bench.calibrate()
        bench.set_scene(scene.resized((64, 64)) if preset == "sim:photodiode" else scene)
        for family in ("designed", "hadamard" if preset == "sim:photodiode" else "gaussian"):
            frame = bench.acquire(patterns.named(family, *PRESETS[preset]), calibration)
            found[family] = direct_psnr(reconstruct(frame, "linear"), bench, frame)
    return found


for preset in PRESETS:
    report(f"{preset}: scatter of 40 frames against reported variance", variance_error(preset), "% off", at_most=15)
    steady, unsteady = scores(preset, {}), scores(preset, UNSTEADY)
    for family, score in steady.items():
        report(f"{preset}, {family}: cost of 2% drift and 5% flicker", score - unsteady[family], "dB", at_most=0.5)
