"""One OTB sequence tracked through the calibrated sim:testbed, against the same patterns read ideally."""

import sys

import numpy as np
from common import report
from tracking_clips import otb
from tracking_runs import on_frames, on_readings

from muxcam.instrument import Bench, patterns


def main(name: str = "David") -> None:
    clip, chosen = next(clip for clip in otb() if clip.name == name), patterns.refine(32, 10)
    with Bench.open("sim:testbed") as bench:
        calibration = bench.calibrate()
        bench.set_scene(np.array(list(clip.pictures())), freeze=True)
        frames = list(bench.prepare(chosen, calibration).frames(len(clip.frames)))
        top, left = np.subtract(bench.rig.stage.picture()[1], frames[0].sensing.origin)
    report("Flagged frames", sum(not frame.good for frame in frames), "")
    for tracker in ("correlation", "struck"):
        ideal, real = on_readings(clip, chosen, tracker), on_frames(clip, frames, tracker, corner=(left, top))
        report(f"{name}, {tracker}, ideal readings", ideal.precision(), "%")
        report(f"{name}, {tracker}, sim:testbed", real.precision(), "%", at_least=ideal.precision() - 10)


if __name__ == "__main__":
    main(*sys.argv[1:])
