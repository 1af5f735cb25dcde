"""The block likelihood on the walk as the simulated benches record it: grey, at 1%, with their blur and noise."""

import shutil
import tempfile
from pathlib import Path

import numpy as np
from common import DATA, report

from muxcam.instrument import Bench, patterns, pose

FRAMES = 12


def record_on(preset: str, filmed: Path, folder: Path) -> None:
    (folder / "background").mkdir(parents=True)
    for name in ("calibration.toml", "first_pose.csv"):
        shutil.copy(filmed / name, folder)
    with Bench.open(f"sim:{preset}") as bench:
        calibration = bench.calibrate()
        for scene in sorted([*filmed.glob("*.mp4"), *filmed.glob("background/*.png")]):
            bench.set_scene(scene, freeze=True)
            run = bench.prepare(patterns.designed(block=33, count=10), calibration)
            run.record(folder / scene.relative_to(filmed).with_suffix(".h5"), FRAMES if scene.suffix == ".mp4" else 1)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        walk = Path(scratch) / "walk"
        pose.simulate(DATA / "mocap" / "02_01.bvh", walk, FRAMES)
        truth = pose.read_joints(walk / "truth.csv")
        report("never moving", np.linalg.norm(truth - truth[0], axis=2).mean(), "mm")
        for preset in ("testbed", "swir"):
            record_on(preset, walk, Path(scratch) / preset)
            with pose.open_sequence(Path(scratch) / preset, fps=60) as sequence:
                joints = [result.joints_mm for result in sequence.track()]
            report(f"sim:{preset}", np.linalg.norm(joints - truth, axis=2).mean(), "mm")
