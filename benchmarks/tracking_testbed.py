"""The nine OTB sequences at 30 frames a second through the calibrated sim:testbed, with the scene playing by the clock.

Name cases to run only those.
"""

import sys

import numpy as np
from common import report
from tracking_clips import Clip, otb

from muxcam.instrument import Bench, Video, patterns
from muxcam.instrument.compare.precision import Precision
from muxcam.instrument.core import Instants
from muxcam.instrument.files.tracks import Mark
from muxcam.instrument.processors.tracking import Tracking

FPS = 30
# As bright as calibration allows, since its grey patterns last 4 ms.
FAST = {"camera": {"fastest_hz": 1000}, "light": {"photons_per_mirror_s": 2.2e6}}
CASES = {
    "120 Hz": (Video(FPS), {}),
    "120 Hz, blocks of 16": (Video(FPS, 16), {}),
    "120 Hz, fixed patterns": (patterns.refine(32, 10), {}),
    "1 kHz": (Video(FPS), FAST),
    "frozen": (patterns.refine(32, 10), {}),
}


def score(bench: Bench, calibration, case: str, clip: Clip) -> Precision:
    count, is_frozen = len(clip.frames), case == "frozen"
    bench.set_scene(np.array(list(clip.pictures())), freeze=is_frozen)
    run = bench.prepare(CASES[case][0], calibration)
    top, left = np.subtract(bench.rig.stage.picture()[1], run.plan.sensing.origin)
    truth = np.add(clip.boxes, (left, top, 0, 0))
    tracking, frames = (
        Tracking(truth[0]),
        run.frames(count if is_frozen else run.frames_in(count / FPS) + 1, continuous=True),
    )
    tracks = map(tracking.process, frames) if is_frozen else map(tracking.process_instant, Instants(FPS).all(frames))
    marks = [{0: Mark(track.box, track.status)} for track in tracks][:count]
    return Precision.of(marks, truth[: len(marks)])


if __name__ == "__main__":
    clips = list(otb())
    print(", ".join(clip.name for clip in clips))
    for case in sys.argv[1:] or CASES:
        with Bench.open("sim:testbed", scene_fps=FPS, **CASES[case][1]) as bench:
            calibration = bench.calibrate()
            scores = [score(bench, calibration, case, clip) for clip in clips]
        print(*(f"{100 * each.within():.0f} ({100 * each.silently_wrong:.0f})" for each in scores))
        targets = (60, 5) if case == "120 Hz" else (None, None)
        report(f"{case}: within 20 pixels", 100 * np.mean([each.within() for each in scores]), "%", at_least=targets[0])
        wrong = 100 * np.mean([each.silently_wrong for each in scores])
        report(f"{case}: tracked while over 40 pixels off", wrong, "%", at_most=targets[1])
