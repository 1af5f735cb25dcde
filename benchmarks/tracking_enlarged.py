"""Table 4.3: tracking from few readings of enlarged frames. Name a tracker to use in place of fct.

Frames are enlarged by a whole factor to at least 1000 pixels, by bicubic interpolation where the dissertation used
SRCNN. Errors are in the original pixels.
"""

import math
import sys

import numpy as np
from common import report
from tracking_clips import otb
from tracking_runs import describe, on_frames, on_full_frames

from muxcam.instrument import Frame, patterns, sense_video
from muxcam.instrument.core import Sensing

COUNTS = (10, 5, 3, 2)


def main(tracker: str = "fct") -> None:
    clips, most = list(otb()), patterns.refine(32, COUNTS[0])
    describe(f"{tracker}, full frames", [on_full_frames(clip, tracker) for clip in clips])
    scales = [math.ceil(1000 / max(clip.frames.shape[1:])) for clip in clips]
    sensed = [list(sense_video(clip.pictures(scale), most)) for clip, scale in zip(clips, scales, strict=True)]
    for count in COUNTS:
        runs = []
        for clip, scale, frames in zip(clips, scales, sensed, strict=True):
            # A smaller design is the first rows of a larger one.
            sensing = Sensing.ideal(most.first(count).matrix, frames[0].sensing.shape)
            fewer = (Frame(sensing, frame.readings[:, :count], frame.variance[:, :count]) for frame in frames)
            runs.append(on_frames(clip, fewer, tracker, scale=scale))
        describe(f"{tracker}, enlarged, m = {count}", runs)
        report("    readings per original pixel", 100 * count / 1024 * np.mean(np.square(scales)), "%")


if __name__ == "__main__":
    main(*sys.argv[1:])
