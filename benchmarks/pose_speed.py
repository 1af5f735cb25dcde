"""The time of each likelihood, the memory of `muxcam pose track`, and the distortion of the projection."""

import itertools
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from common import DATA, command_cost, report

from muxcam.instrument import pose
from muxcam.instrument.processors.pose.body import BAND_COUNT, BANDS, USUAL_BUILD, Body, outlines
from muxcam.instrument.processors.pose.likelihoods import Projection
from muxcam.instrument.processors.pose.skeleton import fit_skeleton

FRAMES = 9
BODIES = 200 * 10


def cpu_s(job: Callable[..., object], *arguments: object) -> float:
    start = time.process_time()
    job(*arguments)
    return time.process_time() - start


def whole_picture_distance(outline: np.ndarray, background: np.ndarray, picture: np.ndarray) -> float:
    """The plain way: every capsule is tested at every pixel, and every pixel is compared."""
    colours, drawn = np.full((BAND_COUNT, 3), 0.5, np.float32), background.copy()
    y, x = np.ogrid[: picture.shape[0], : picture.shape[1]]
    y, x = y.astype(np.float32), x.astype(np.float32)
    for capsule in np.argsort(-outline[..., 3].sum(1)):
        (ax, ay, ar, _), (bx, by, br, _) = outline[capsule]
        along = (((x - ax) * (bx - ax) + (y - ay) * (by - ay)) / ((bx - ax) ** 2 + (by - ay) ** 2)).clip(0, 0.9999)
        inside = (x - ax - along * (bx - ax)) ** 2 + (y - ay - along * (by - ay)) ** 2 <= (ar + along * (br - ar)) ** 2
        drawn[inside] = colours[BANDS[capsule, 0] + (along[inside] * BANDS[capsule, 1]).astype(int)]
    return float(np.square(drawn - picture).sum())


def times(folder: Path) -> None:
    """The trackers take turns at each frame, so that other load falls on all alike."""
    with pose.open_sequence(folder, "full") as videos, pose.open_sequence(folder, "block") as recordings:
        trackers = {
            "full": videos.tracker(),
            "full, strips of 1": videos.tracker(strip=1),
            "block": recordings.tracker(),
        }
        for name in ("compressive", "multilevel"):
            with pose.open_sequence(folder, name) as sequence:
                trackers[name] = sequence.tracker(measurements=18952 if name == "compressive" else None)
        skeleton, first_pose = fit_skeleton(videos.first_joints_mm)
        capsules, spent = Body(skeleton, USUAL_BUILD).capsules(first_pose[None])[0], []
        for pictures, frames in zip(videos, recordings, strict=True):
            row = [
                cpu_s(tracker.process, frames if name == "block" else pictures) for name, tracker in trackers.items()
            ]
            plain = cpu_s(
                whole_picture_distance, outlines(capsules, videos.cameras[0]), videos.backgrounds[0], pictures[0]
            )
            spent.append([*row, plain * BODIES * len(pictures)])
    seconds = dict(zip([*trackers, "NumPy"], np.median(spent[1:], 0), strict=True))
    for name, value in seconds.items():
        report(f"{name}: CPU time for a frame", value, "s")
    for name in ("compressive", "multilevel", "block"):
        report(f"{name} against full", seconds[name] / seconds["full"], "x", at_most=3)
    for name in ("full", "full, strips of 1"):
        report(f"whole pictures in NumPy against {name}", seconds["NumPy"] / seconds[name], "x", at_least=100)


def memory(folder: Path, likelihood: str) -> None:
    command = ["pose", "track", folder, "--likelihood", likelihood, "--frames", "3", "-o", folder / "joints.csv"]
    report(f"{likelihood}: peak memory of the command", command_cost(*command)[1], "MB", at_most=1000)


def distortion(folder: Path) -> None:
    with pose.open_sequence(folder) as sequence:
        pictures = [sequence[number][0] for number in range(0, FRAMES, 2)]
    differences = [first - second for first, second in itertools.combinations(pictures, 2)]
    projections = [Projection(pictures[0].shape, 16583, (1, 1), np.random.default_rng(seed)) for seed in range(20)]
    ratios = [np.linalg.norm(project(each)) / np.linalg.norm(each) for project in projections for each in differences]
    report(
        "RMS distortion of distances at M = 16583", 100 * np.sqrt(np.mean((np.array(ratios) - 1) ** 2)), "%", at_most=1
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        walk = Path(scratch) / "walk"
        pose.simulate(DATA / "mocap" / "02_01.bvh", walk, FRAMES)
        times(walk)
        distortion(walk)
        for name in ("full", "multilevel", "block"):
            memory(walk, name)
