"""Mean joint error on simulated sequences: four clips, four likelihoods, three seeds, and the default settings.

python benchmarks/pose_accuracy.py [--clips walk jog] [--likelihoods full] [--seeds 0] [--keep FOLDER]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from common import DATA, report

from muxcam.instrument import pose

# Each clip's file, and the target in millimetres.
CLIPS = {
    "walk": ("02_01.bvh", 25),
    "turn": ("16_17.bvh", 25),
    "jog": ("02_03.bvh", 35),
    "balance": ("49_18.bvh", 35),
}
LIKELIHOODS = ("full", "compressive", "multilevel", "block")


def errors_mm(folder: Path, likelihood: str, seeds: list[int], truth: np.ndarray) -> tuple[np.ndarray, int]:
    """Each seed's mean error, and the frames in which any said that it had lost the subject."""
    with pose.open_sequence(folder, likelihood) as sequence:
        trackers = [sequence.tracker(seed=seed) for seed in seeds]
        results = [[tracker.process(observations) for tracker in trackers] for observations in sequence]
    joints = np.array([[result.joints_mm for result in frame] for frame in results])
    lost = sum(any(result.lost for result in frame) for frame in results)
    return np.linalg.norm(joints - truth[:, None], axis=3).mean((0, 2)), lost


def score(clip: str, folder: Path, likelihoods: list[str], seeds: list[int]) -> None:
    file, target = CLIPS[clip]
    if not (folder / "calibration.toml").exists():
        pose.simulate(DATA / "mocap" / file, folder, force=True)
    truth = pose.read_joints(folder / "truth.csv")
    report(f"{clip}, {len(truth)} frames: never moving", np.linalg.norm(truth - truth[0], axis=2).mean(), "mm")
    targets = {"full": target, "block": max(target, 30)}
    for likelihood in likelihoods:
        errors, lost = errors_mm(folder, likelihood, seeds, truth)
        each = " ".join(f"{error:.1f}" for error in errors)
        report(
            f"{clip}: {likelihood} (seeds {each}; {lost} lost)", errors.mean(), "mm", at_most=targets.get(likelihood)
        )
        if likelihood == "full":
            targets |= dict.fromkeys(("compressive", "multilevel"), round(errors.mean() + 3, 1))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clips", nargs="+", choices=CLIPS, default=list(CLIPS))
    parser.add_argument("--likelihoods", nargs="*", choices=LIKELIHOODS, default=LIKELIHOODS)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--keep", type=Path, help="keep the simulated sequences here, and use them again")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.clips:
            score(name, (arguments.keep or Path(scratch)) / name, arguments.likelihoods, arguments.seeds)
