"""What the benchmarks share: the public data, scores and timing."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import psutil

from muxcam.drivers.arrays import FloatArray
from muxcam.instrument import patterns, reconstruct, sense
from muxcam.instrument.files.matrices import read_matrix
from muxcam.instrument.files.picture_reader import read_picture
from muxcam.instrument.files.scenes import picture_files

DATA = Path(os.environ.get("MUXCAM_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))
COUNTS = (10, 43, 109, 272)


def set11() -> dict[str, FloatArray]:
    return {path.stem: read_picture(path) for path in picture_files(DATA / "set11")}


def reconnet_matrix(count: int) -> patterns.PatternSet:
    """The Gaussian matrices published with ReconNet."""
    rate = {10: "01", 43: "04", 109: "10", 272: "25"}[count]
    return read_matrix(DATA / "phi" / f"phi_0_{rate}_1089.mat", order="F")


def psnr(estimate: FloatArray, truth: FloatArray) -> float:
    return float(-10 * np.log10(np.mean((estimate.clip(0, 1) - truth) ** 2)))


def gain(picture: FloatArray, chosen: patterns.PatternSet, noise: float = 0.0) -> float:
    """Of unrolled over linear, in dB."""
    frame = sense(picture, chosen, noise)
    return psnr(reconstruct(frame, "unrolled"), picture) - psnr(reconstruct(frame, "linear"), picture)


def best_times(*jobs: Callable[[], object], repeats: int = 20) -> list[float]:
    """Each job's shortest time in seconds. They take turns, so that other load falls on all alike."""
    best = [np.inf] * len(jobs)
    for _ in range(repeats + 1):
        for place, job in enumerate(jobs):
            start = time.perf_counter()
            job()
            best[place] = min(best[place], time.perf_counter() - start)
    return best


def command_cost(*arguments: object) -> np.ndarray:
    """A command's CPU seconds and peak megabytes."""
    command = psutil.Popen(
        [sys.executable, "-m", "muxcam.instrument.cli", *map(str, arguments)], stdout=subprocess.PIPE
    )
    seconds = peak = 0.0
    while command.poll() is None:
        seconds, peak = sum(command.cpu_times()[:2]), max(peak, command.memory_info().rss / 1e6)
        time.sleep(0.01)
    assert command.returncode == 0
    return np.array([seconds, peak])


def report(name: str, value: float, unit: str, at_least: float | None = None, at_most: float | None = None) -> None:
    """One line with the figure, and its target if it has one."""
    limits = [f"at {side} {limit:g}" for side, limit in (("least", at_least), ("most", at_most)) if limit is not None]
    met = (at_least is None or value >= at_least) and (at_most is None or value <= at_most)
    verdict = f"target {' and '.join(limits)}: {'met' if met else 'MISSED'}" if limits else ""
    print(f"{name:<64} {value:>9.4g} {unit:<8} {verdict}", flush=True)
