"""The real four-camera clip, against its estimated joints. The tracker is given those of the first frame alone.

python benchmarks/pose_real.py [--likelihood block] [--seeds 0] [--overlay seen.mp4]
"""

import argparse

import numpy as np
from common import DATA, report

from muxcam.instrument import pose

CLIP = DATA / "multiview" / "pose2sim-balance"

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--likelihood", default="full")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--overlay", help="save the first seed's overlay as this .mp4")
    arguments = parser.parse_args()
    # The file has no Hip, which leaves 14 joints.
    reference = pose.read_joints(CLIP / "joints_filtered.trc")
    report("never moving", np.nanmean(np.linalg.norm(reference - reference[0], axis=2)), "mm")
    with pose.open_sequence(CLIP, arguments.likelihood, first_pose=CLIP / "joints_filtered.trc") as sequence:
        trackers = [sequence.tracker(seed=seed) for seed in arguments.seeds]
        runs = list(zip(*([tracker.process(seen) for tracker in trackers] for seen in sequence), strict=True))
        for seed, results in zip(arguments.seeds, runs, strict=True):
            errors = np.linalg.norm([result.joints_mm for result in results] - reference, axis=2)
            report(f"{arguments.likelihood}, seed {seed}", np.nanmean(errors), "mm", at_most=100)
            print(*pose.doubts(results, sequence.fps), sep="\n")
        if arguments.overlay:
            pose.save_overlay(sequence, runs[0], arguments.overlay)
