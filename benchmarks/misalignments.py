"""Calibration of each camera preset, or of those named: the worst of 20 seeded misalignments."""

import sys
from dataclasses import replace

import numpy as np
from common import report
from scoring import SCENES, direct_psnr, set11_file

from muxcam.instrument import Bench, Frame, patterns, reconstruct
from muxcam.instrument.core import Posterior
from muxcam.simulator import PRESETS, Rig

TARGETS = {"testbed": (0.02, 0.4), "swir": (0.05, 0.0)}
FAMILIES = {"gaussian": patterns.gaussian(33, 109), "designed": patterns.designed(33, 109)}


def ideal_frame(frame: Frame, rig: Rig, seed: int) -> Frame:
    """Exact block sums of the same exposures, with the noise that the same pixels and photons have."""
    variance, sensing = Posterior(frame).blocks.variance, replace(frame.sensing.without_overlap, model_error=0.0)
    top, left = sensing.origin
    scene = sensing.pad(rig.stage.on_mirrors(0)[top : top + sensing.shape[0], left : left + sensing.shape[1]])
    noise = np.sqrt(variance) * np.random.default_rng(seed).standard_normal(variance.shape, np.float32)
    return Frame(sensing, sensing.forward(scene) + noise, variance)


def trial(preset: str, seed: int) -> dict[str, float]:
    rig = Rig(PRESETS[preset].misaligned(seed))
    with Bench.of(rig) as bench:
        calibration = bench.calibrate()
        geometry = calibration.optics.geometry
        errors = (geometry.mirrors - rig.detector.relay.mirrors)[:, geometry.field]
        figures = {
            "geometry": np.sqrt(np.mean((errors**2).sum(0))),
            "grey": np.abs(calibration.grey_response - rig.modulator.grey_response).max(),
            "exposures": rig.detector.exposures,
        }
        bench.set_scene(set11_file(SCENES[seed % len(SCENES)]))
        for name, chosen in FAMILIES.items():
            frame = bench.acquire(chosen, calibration)
            ideal, found = (reconstruct(one, "linear") for one in (ideal_frame(frame, rig, seed), frame))
            figures[name] = direct_psnr(ideal, bench, frame) - direct_psnr(found, bench, frame)
    print(f"  {preset} {seed}:", *(f"{name} {value:.3g}" for name, value in figures.items()), flush=True)
    return figures


for preset in sys.argv[1:] or TARGETS:
    geometry_target, loss_target = TARGETS[preset]
    trials = [trial(preset, seed) for seed in range(1, 21)]
    worst = {name: max(figures[name] for figures in trials) for name in trials[0]}
    report(f"sim:{preset}, geometry error, RMS over the field", worst["geometry"], "mirrors", at_most=geometry_target)
    report(f"sim:{preset}, largest error of the grey table", worst["grey"], "", at_most=0.004)
    report(f"sim:{preset}, exposures", worst["exposures"], "", at_most=80)
    for name in FAMILIES:
        report(f"sim:{preset}, {name}: loss against ideal block sums", worst[name], "dB", at_most=loss_target)
