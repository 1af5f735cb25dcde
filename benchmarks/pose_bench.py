"""The walk and the turn from rest, playing by the clock before four simulated benches that acquire together.

The readings are grey, at 1%. The first pose comes from clicks in every camera, each wrong by 1.5 pixels on each axis.

python benchmarks/pose_bench.py [--clips walk] [--cameras 500] [--keep FOLDER]
"""

import argparse
import shutil
import tempfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from common import DATA, report
from pose_accuracy import CLIPS
from scipy.interpolate import make_interp_spline

from muxcam.instrument import Bench, patterns, pose
from muxcam.instrument.files.pictures import save_video, to_bytes
from muxcam.instrument.files.scenes import open_scene
from muxcam.instrument.streaming.ensemble import acquire_together

FPS, RESTING_FRAMES, CLICK_PX = 60, 30, 1.5
PATTERNS = patterns.designed(block=33, count=10).shown_as(bits=1)


def film_from_rest(clip: str, folder: Path) -> None:
    pose.simulate(DATA / "mocap" / CLIPS[clip][0], folder, colour=False, force=True)
    for path in sorted(folder.glob("cam??.mp4")):
        scene = open_scene(path)
        numbers = [0] * RESTING_FRAMES + list(range(len(scene)))
        save_video((to_bytes(scene.read(n), (0, 1)) for n in numbers), folder / f"rest-{path.name}", FPS)


def record(filmed: Path, folder: Path, camera_hz: int, seconds: float) -> None:
    """The light is the same at any speed, so a faster camera is noisier."""
    (folder / "background").mkdir(parents=True)
    shutil.copy(filmed / "calibration.toml", folder)
    names = [camera.name for camera in pose.read_cameras(filmed / "calibration.toml")]
    physics = {"camera": {"fastest_hz": camera_hz}}
    with ExitStack() as stack:
        benches = [stack.enter_context(Bench.open("sim:testbed", **physics)) for _ in names]
        calibration = benches[0].calibrate()
        for scene, place, length_s in (("background/{}.png", "background", 0.01), ("rest-{}.mp4", "", seconds)):
            for bench, name in zip(benches, names, strict=True):
                bench.set_scene(filmed / scene.format(name))
            runs = [bench.prepare(PATTERNS, calibration, exposure_s=0.8 / camera_hz) for bench in benches]
            acquire_together(runs, [folder / place / f"{name}.h5" for name in names], length_s)


def score(name: str, filmed: Path, folder: Path, truth: np.ndarray) -> None:
    cameras = pose.read_cameras(filmed / "calibration.toml")
    clicks = np.random.default_rng(0).normal([camera.project(truth[0]) for camera in cameras], CLICK_PX)
    clicks[:, :2] = np.nan
    pose.write_joints(pose.joints_from_clicks(cameras, clicks)[None], folder / "first_pose.csv", force=True)
    with pose.open_sequence(folder) as sequence:
        results = list(sequence.track())
        places = np.array([frames[0].times_s.mean() * FPS - RESTING_FRAMES for frames in sequence])
    wanted = make_interp_spline(np.arange(len(truth)), truth, 1)(places.clip(0, len(truth) - 1))
    errors = np.linalg.norm([result.joints_mm for result in results] - wanted, axis=2)
    lost = np.array([result.lost for result in results])
    report(f"{name}, {sequence.fps:.1f} frames/s", errors.mean(), "mm", at_most=35)
    report(f"{name}, the 13 clicked joints", errors[:, 2:].mean(), "mm")
    report(f"{name}, over 150 mm and not lost", 100 * np.mean((errors.mean(1) > 150) & ~lost), "%", at_most=2)
    report(f"{name}, lost", 100 * lost.mean(), "%")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clips", nargs="+", choices=CLIPS, default=["walk", "turn"])
    parser.add_argument("--cameras", nargs="+", type=int, default=[500, 120], help="their frames a second")
    parser.add_argument("--keep", type=Path, help="keep the films and recordings here, and use them again")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for clip in arguments.clips:
            filmed = (arguments.keep or Path(scratch)) / clip
            if not filmed.exists():
                film_from_rest(clip, filmed)
            truth = pose.read_joints(filmed / "truth.csv")
            for hz in arguments.cameras:
                if not (folder := filmed.with_name(f"{clip}-{hz}")).exists():
                    record(filmed, folder, hz, (RESTING_FRAMES + len(truth) - 12) / FPS)
                score(f"{clip}, {hz} Hz", filmed, folder, truth)
