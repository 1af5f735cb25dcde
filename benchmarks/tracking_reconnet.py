"""Section 3.6: KCF on ReconNet's pictures from 1% Gaussian readings, beside the linear step on the same readings."""

from common import reconnet_matrix
from tracking_clips import otb
from tracking_runs import describe, never_moving, on_full_frames, on_readings

from muxcam.instrument import Reconstruction

FRAMES = 100


def main() -> None:
    clips, matrix = list(otb(slice(FRAMES))), reconnet_matrix(10)
    describe("a box that never moves", [never_moving(clip) for clip in clips])
    describe("kcf on full frames", [on_full_frames(clip, "kcf") for clip in clips])
    for name, method in (("the linear step", None), ("ReconNet", Reconstruction("reconnet", denoiser="none"))):
        describe(f"kcf on {name}", [on_readings(clip, matrix, "kcf", method) for clip in clips])


if __name__ == "__main__":
    main()
