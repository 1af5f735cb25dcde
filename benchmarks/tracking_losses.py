"""How well the default tracker reports a loss and recovers at 1%, on the validation clips."""

import numpy as np
from common import report
from tracking_clips import interrupted, later_frames, synthetic
from tracking_runs import on_readings, precision

from muxcam.instrument import patterns


def main() -> None:
    chosen = patterns.refine(32, 10)
    real, made = list(later_frames()), [*synthetic(10), *synthetic(6, seed=1, still=True)]
    for name, clips in (("later OTB frames", real), ("synthetic clips", made)):
        runs = [on_readings(clip, chosen, None) for clip in clips]
        report(f"Precision, {name}", precision(runs), "%")
        report(f"Frames called lost, {name}", 100 * np.mean([run.lost.mean() for run in runs]), "%")
    for name, leaves in (("leaves the frame", True), ("is covered", False)):
        said, back = [], []
        for clip, gone in (interrupted(clip, leaves) for clip in real[::4] + made[::2]):
            run = on_readings(clip, chosen, None)
            said.append(run.lost[gone].mean())
            back.append(np.mean(run.errors_px[-len(gone) // 6 :] <= 20))
        report(f"The target {name}: its absent frames called lost", 100 * np.mean(said), "%")
        report(f"The target {name}: precision after its return", 100 * np.mean(back), "%")


if __name__ == "__main__":
    main()
