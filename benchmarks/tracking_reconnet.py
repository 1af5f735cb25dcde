"""Section 3.6: KCF on ReconNet's pictures from 1% Gaussian readings, beside the linear step on the same readings."""

from common import reconnet_matrix
from tracking_clips import otb
from tracking_runs import describe, on_readings

from muxcam.instrument import Reconstruction


def main() -> None:
    clips, matrix = list(otb()), reconnet_matrix(10)
    for name, method in (("the linear step", None), ("ReconNet", Reconstruction("reconnet", denoiser="none"))):
        describe(f"kcf on {name}", [on_readings(clip, matrix, "kcf", method) for clip in clips])


if __name__ == "__main__":
    main()
