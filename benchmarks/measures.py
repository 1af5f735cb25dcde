"""Scores and times."""

import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np
import psutil

from muxcam.instrument import Bench, Frame
from muxcam.instrument.compare import registered, score

from .suite import figure

MUXCAM = (sys.executable, "-m", "muxcam.instrument.cli")


def psnr(picture: np.ndarray, truth: np.ndarray) -> float:
    return float(-10 * np.log10(np.mean((picture.clip(0, 1) - truth) ** 2)))


def registered_psnr(picture: np.ndarray, truth: np.ndarray) -> float:
    """As muxcam compare gives it."""
    return score(*registered(picture, truth))[0]


def scene_corner(bench: Bench, frame: Frame) -> np.ndarray:
    """(row, column) in the picture, of where the simulator put its scene."""
    return np.subtract(bench.rig.stage.picture()[1], frame.sensing.origin) // frame.sensing.mirrors_per_pixel


def cut(picture: np.ndarray, corner: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    return picture[corner[0] : corner[0] + shape[0], corner[1] : corner[1] + shape[1]]


def percent(shares: Sequence[float], low: float | None = None, high: float | None = None) -> dict:
    """Their mean, with its standard error."""
    return figure(100 * np.mean(shares), low, high, 100 * np.std(shares, ddof=1) / np.sqrt(len(shares)))


def cpu_s(job: Callable[..., object], *arguments: object) -> float:
    start = time.process_time()
    job(*arguments)
    return time.process_time() - start


def best_times(*jobs: Callable[[], object], repeats: int = 5) -> np.ndarray:
    """Each job's least CPU time in seconds. They take turns, so that other load falls on all alike."""
    return np.min([[cpu_s(job) for job in jobs] for _ in range(repeats + 1)], 0)


def command_cost(*arguments: object) -> tuple[float, int]:
    """A command's CPU seconds and peak megabytes, with those of the processes that it starts."""
    command, seconds, peak = psutil.Popen([*MUXCAM, *map(str, arguments)], stdout=subprocess.DEVNULL), {}, 0
    while command.poll() is None:
        with suppress(psutil.NoSuchProcess):
            family = [command, *command.children(recursive=True)]
            seconds |= {each.pid: sum(each.cpu_times()[:2]) for each in family}
            peak = max(peak, sum(each.memory_info().rss for each in family))
        time.sleep(0.01)
    if command.returncode:
        raise subprocess.CalledProcessError(command.returncode, arguments)
    return sum(seconds.values()), round(peak / 1e6)
