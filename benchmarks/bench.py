"""Calibration and disturbances, on simulated benches."""

from dataclasses import replace

import numpy as np
from faults import FAULTS, MILD, Case, clean_outcome, fault_outcomes, motion_outcome

from muxcam.calibration.nominal import nominal
from muxcam.instrument import Bench, patterns, reconstruct
from muxcam.simulator import PRESETS, Rig

from . import data
from .measures import psnr, registered_psnr
from .suite import figure, table

# Settings were chosen on seeds below this.
FIRST_SEED = 100_000
# The cameras are slower to simulate.
RIGS = ("photodiode",) * 6 + ("testbed",) * 3 + ("swir",)


@table("Bench", "Exposures", "Geometry error, mirrors", "Grey error", "PSNR, dB", "Without calibration, dB")
def calibration():
    """The errors are the worst of five seeded misalignments, each with its own rotation, flip, scale, distortion and
    focus. The registered PSNR is the mean of three Set11 scenes on the preset, with 109 designed patterns and `linear`.
    Without calibration, the camera is taken to be centred, square and at the right scale."""
    for preset, most_mirrors in {"testbed": 0.02, "swir": 0.05}.items():
        trials = []
        for seed in range(1, 6):
            rig = Rig(PRESETS[preset].misaligned(seed))
            found = Bench.of(rig).calibrate()
            errors = (found.optics.geometry.mirrors - rig.detector.relay.mirrors)[:, found.optics.geometry.field]
            grey = np.abs(found.grey_response - rig.modulator.grey_response).max()
            trials.append((rig.detector.exposures, np.sqrt(np.square(errors).sum(0).mean()), grey))
        with Bench.open(f"sim:{preset}") as bench:
            measured, scores = bench.calibrate(), []
            assumed = nominal(measured, bench.rig.settings.optics.mirrors_per_pixel)
            for scene in map(data.pictures("set11").get, ("monarch", "cameraman", "house")):
                bench.set_scene(scene)
                frames = (bench.acquire(patterns.designed(33, 109), each, survey=False) for each in (measured, assumed))
                scores.append([registered_psnr(reconstruct(frame, "linear", anyway=True), scene) for frame in frames])
        worst = (
            figure(value, high=limit) for value, limit in zip(np.max(trials, 0), (80, most_mirrors, 0.004), strict=True)
        )
        yield f"`sim:{preset}`", *worst, *map(figure, np.mean(scores, 0), (25.5, None))


def cases(count: int) -> list[Case]:
    return [Case.draw(FIRST_SEED + number, RIGS[number % len(RIGS)]) for number in range(count)]


@table(
    "Fault", "Frames", "Flagged", "Good, but over 3 dB worse", "Of those, by a photodiode with `offset`", "Worst, dB"
)
def faults():
    """Seeded faults on photographs, through the three presets with smaller fields. The patterns are designed and
    Hadamard, in both encodings, and the method is `linear`. Stray light reaches 10% of white, and lamp steps and spikes
    20%. The clean frames go from dim to bright and from sparse to busy, and are set against no assessment at all.
    The assessment was changed after its first scores here, with other seeds to guide it."""
    scenes = cases(1250)
    unchecked = np.array([(case.rig, case.encoding) == ("photodiode", "offset") for case in scenes])
    outcomes = np.array([list(fault_outcomes(case).values()) for case in scenes], float)
    for kind, losses in zip(FAULTS, outcomes.T, strict=True):
        wrong = losses > 3
        counts = len(losses), np.isnan(losses).sum(), figure(wrong.sum(), high=12), wrong[unchecked].sum()
        yield kind.capitalize(), *counts, np.nanmax(losses)
    flagged, losses = np.transpose([clean_outcome(case) for case in cases(2000)])
    yield "None", len(losses), figure(flagged.sum(), high=5), figure(np.sum(losses > 3), high=2), None, losses.max()


@table("Disturbance", "Frames", "Flagged", "Median loss, dB", "Worst, dB", "Frames that lose over 1 dB")
def corrections():
    """The same benches, with disturbances that should be corrected and not just noticed. The loss is against the clean
    frame. For moving scenes it is against subtracting each differential pair, as a lab's own script would."""
    scenes = cases(312)
    mild = np.array([list(fault_outcomes(case, MILD, mild=True).values()) for case in scenes], float).T
    moving = -np.array([motion_outcome(replace(case, encoding="differential")) for case in scenes], float)
    names = ("Stray light of up to 1%", "A lamp step of 5%", "One spike", "A moving scene")
    for name, losses, most in zip(names, (*mild, moving), (3, 12, 14, 0), strict=True):
        sizes = round(np.nanmedian(losses), 2), np.nanmax(losses)
        yield name, len(losses), np.isnan(losses).sum(), *sizes, figure(np.sum(losses > 1), high=most)


@table("Bench", "Exposures", "PSNR with a steady laser, dB", "Loss to its noise, dB")
def laser_noise():
    """A full 64x64 Hadamard scan, under a laser that has 0.5% of noise from reading to reading."""
    scene = data.pictures("set11")["cameraman"][::4, ::4]
    for preset, most in {"photodiode": None, "reference": 1, "both-arms": 1}.items():
        scores = []
        for level in (0, 0.005):
            with Bench.open(f"sim:{preset}", scene=scene, light={"noise": level}) as bench:
                run = bench.prepare(patterns.hadamard(64, rate=1), bench.calibrate())
                scores.append(psnr(reconstruct(next(run.frames(1)), anyway=True), scene))
        yield f"`sim:{preset}`", len(run.playback.shown), scores[0], figure(scores[0] - scores[1], high=most)
