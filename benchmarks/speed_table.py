"""Each job through the command line and the Python API, small and large: CPU time, and the command's peak memory.

The live view has its own figures, from live_rate.py.
"""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import pywt.data
from common import best_times, command_cost, report

from muxcam.instrument import Reconstruction, patterns, record, sense, sense_video
from muxcam.instrument.processors.integral import IntegralImages
from muxcam.instrument.processors.tracking import Detection, Tracking

FRAMES = 8
CAMERAS = {
    "blocks, 120x160": ((120, 160), lambda: patterns.designed(33, 109)),
    "blocks, 600x800": ((600, 800), lambda: patterns.designed(33, 109)),
    "one Hadamard block of 128": ((128, 128), lambda: patterns.hadamard(128, rate=0.1)),
    "one Fourier block of 400": ((400, 400), lambda: patterns.fourier(400, rate=0.1)),
}
JOBS: dict[str, tuple[Callable, str]] = {
    "linear": (lambda: Reconstruction("linear"), "reconstruct --method linear -o out.npy"),
    "tv": (lambda: Reconstruction("tv"), "reconstruct --method tv -o out.npy"),
    "unrolled": (lambda: Reconstruction("unrolled"), "reconstruct --method unrolled -o out.npy"),
    "integral": (IntegralImages, "integral -o out.npy"),
    "track": (lambda: Tracking((40, 30, 40, 40)), "track --box 40,30,40,40 -o out.csv"),
    "detect": (Detection, "track --detect -o out.csv"),
}


def photograph(shape: tuple[int, int]) -> np.ndarray:
    return cv2.resize(pywt.data.camera() / 255, shape[::-1], interpolation=cv2.INTER_AREA)


def cpu_ms(job: Callable, *arguments: object) -> float:
    start = time.process_time()
    job(*arguments)
    return 1e3 * (time.process_time() - start)


def table(folder: Path) -> None:
    print("| Camera | Job | First call, ms | Later calls, ms | Command, s | Its memory, MB |")
    Reconstruction().process(sense(photograph((33, 33)), patterns.gaussian()))
    for camera, (shape, chosen) in CAMERAS.items():
        frames = list(sense_video([photograph(shape)] * FRAMES, chosen(), noise=0.01))
        record(frames, run := folder / "run.h5", force=True)
        for name, (make, command) in JOBS.items():
            processor, (word, *options, output) = make(), command.split()
            first, *later = (cpu_ms(processor.process, frame) for frame in frames[:4])
            seconds, megabytes = command_cost(word, run, *options, folder / output, "--force")
            print(f"| {camera} | {name} | {first:.0f} | {np.median(later):.1f} | {seconds:.1f} | {megabytes:.0f} |")


def against_reconnet() -> None:
    plain = Reconstruction("reconnet", denoiser="none")
    for family, side in (("fourier", 96), ("hadamard", 128), ("fourier", 200), ("hadamard", 256)):
        picture = photograph((side, side))
        blocks, one = sense(picture, patterns.gaussian(33, 109)), sense(picture, patterns.named(family, side, rate=0.1))
        jobs = [(plain, blocks), (Reconstruction("linear"), one), (Reconstruction("unrolled"), one)]
        unit, *times = best_times(*(lambda job=job: job[0].process(job[1]) for job in jobs), repeats=5)
        for method, seconds, limit in zip(("linear", "unrolled"), times, (0.15, 1), strict=True):
            report(f"{method}, one {family} block of {side}, in ReconNet passes", seconds / unit, "x", at_most=limit)


if __name__ == "__main__":
    against_reconnet()
    with tempfile.TemporaryDirectory() as scratch:
        table(Path(scratch))
