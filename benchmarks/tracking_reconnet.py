"""Section 3.6: KCF on ReconNet's pictures from 1% Gaussian readings, beside the linear step on the same readings.

Give a number to use only that many frames of each sequence.
"""

import sys

from common import reconnet_matrix
from tracking_clips import TEST_FRAMES, otb
from tracking_runs import describe, never_moving, on_full_frames, on_readings

from muxcam.instrument import Reconstruction


def main(frames: int = TEST_FRAMES) -> None:
    clips, matrix = list(otb(slice(frames))), reconnet_matrix(10)
    describe("a box that never moves", [never_moving(clip) for clip in clips])
    describe("kcf on full frames", [on_full_frames(clip, "kcf") for clip in clips])
    for name, method in (("the linear step", None), ("ReconNet", Reconstruction("reconnet", denoiser="none"))):
        describe(f"kcf on {name}", [on_readings(clip, matrix, "kcf", method) for clip in clips])


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
