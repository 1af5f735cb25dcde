"""3-D joints from four cameras."""

import shutil
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from scipy.interpolate import make_interp_spline

from muxcam.instrument import Bench, patterns, pose
from muxcam.instrument.files.pictures import save_video, to_bytes
from muxcam.instrument.files.scenes import open_scene
from muxcam.instrument.streaming.ensemble import acquire_together

from . import data
from .measures import cpu_s
from .suite import figure, table

CLIPS = {"Walk": "02_01.bvh", "Turn": "16_17.bvh", "Jog": "02_03.bvh"}
FPS, RESTING_FRAMES, CLICK_PX = 60, 30, 1.5


def errors_mm(results: list, truth: np.ndarray) -> np.ndarray:
    """(frames, joints)"""
    return np.linalg.norm([result.joints_mm for result in results] - truth, axis=2)


@table("Clip", "`full`", "`multilevel`", "`block`, 1%", "Never moving", "CPU time for a frame with `block`, s")
def ideal():
    """Mean error of the joints in mm, by likelihood, from four ideal cameras at 60 frames a second. The first pose is
    given. The simulated clips come from CMU motion capture. The real one is scored against Pose2Sim's own estimates,
    which are not marker truth. Lu et al. report 54 to 66 mm and 40 to 75 s a frame on HumanEva-II, which is real video
    and harder than the simulated clips."""

    def row(label: str, folder: Path, file: Path, most: float, **options) -> tuple:
        truth, cells = pose.read_joints(file), []
        for likelihood in ("full", "multilevel", "block"):
            with pose.open_sequence(folder, likelihood, **options) as sequence:
                seconds = cpu_s((results := []).extend, sequence.track())
            cells.append(figure(np.nanmean(errors_mm(results, truth)), high=most))
        return label, *cells, np.nanmean(np.linalg.norm(truth - truth[0], axis=2)), seconds / len(truth)

    for name, most in {"Walk": 25, "Jog": 35}.items():
        pose.simulate(data.path("mocap", CLIPS[name]), folder := data.scratch() / name)
        yield row(f"{name}, simulated", folder, folder / "truth.csv", most)
    joints = data.path("multiview", "pose2sim-balance", "joints_filtered.trc")
    yield row("Balancing, real video", joints.parent, joints, 70, first_pose=joints)


def film_from_rest(clip: str, folder: Path) -> None:
    pose.simulate(data.path("mocap", CLIPS[clip]), folder, colour=False)
    for path in sorted(folder.glob("cam??.mp4")):
        scene = open_scene(path)
        numbers = [0] * RESTING_FRAMES + list(range(len(scene)))
        save_video((to_bytes(scene.read(n), (0, 1)) for n in numbers), folder / f"rest-{path.name}", FPS)


def record(filmed: Path, folder: Path, camera_hz: int, seconds: float) -> None:
    """The light is the same at any speed, so a faster camera is noisier."""
    (folder / "background").mkdir(parents=True)
    names = [camera.name for camera in pose.read_cameras(shutil.copy(filmed / "calibration.toml", folder))]
    chosen, physics = patterns.designed(33, 10).shown_as(bits=1), {"camera": {"fastest_hz": camera_hz}}
    with ExitStack() as stack:
        benches = [stack.enter_context(Bench.open("sim:testbed", **physics)) for _ in names]
        calibration = benches[0].calibrate()
        for scene, place, length_s in (("background/{}.png", "background", 0.01), ("rest-{}.mp4", "", seconds)):
            for bench, name in zip(benches, names, strict=True):
                bench.set_scene(filmed / scene.format(name))
            runs = [bench.prepare(chosen, calibration, exposure_s=0.8 / camera_hz) for bench in benches]
            acquire_together(runs, [folder / place / f"{name}.h5" for name in names], length_s)


@table(
    "Clip and cameras", "Frames a second", "Error, mm", "Marked lost, %", "Over 150 mm and not marked, %", decimals=0
)
def on_benches():
    """Four calibrated `sim:testbed` benches acquire together, in grey at 1%. The subject rests for half a second and
    then moves by the clock. The first pose comes from simulated clicks, each wrong by 1.5 pixels on each axis. Each
    row is the mean of three seeds of the search, since chance decides whether the legs are swapped for a while. The
    rules for marking a frame lost were changed after first scores at 120 Hz and on the real clip."""
    for clip in ("Walk", "Turn"):
        film_from_rest(clip, filmed := data.scratch() / f"{clip} from rest")
        truth, cameras = pose.read_joints(filmed / "truth.csv"), pose.read_cameras(filmed / "calibration.toml")
        clicks = np.random.default_rng(0).normal([camera.project(truth[0]) for camera in cameras], CLICK_PX)
        clicks[:, :2] = np.nan
        for hz, most, most_silent in ((1000, 40, 2), (500, 55, 5), (120, None, 2)):
            record(filmed, folder := data.scratch() / f"{clip} at {hz}", hz, (RESTING_FRAMES + len(truth) - 12) / FPS)
            pose.write_joints(pose.joints_from_clicks(cameras, clicks)[None], folder / "first_pose.csv")
            with pose.open_sequence(folder) as sequence:
                runs = [list(sequence.track(sequence.tracker(seed=seed))) for seed in range(3)]
                places = np.array([frames[0].moment_s * FPS - RESTING_FRAMES for frames in sequence])
            wanted = make_interp_spline(np.arange(len(truth)), truth, 1)(places.clip(0, len(truth) - 1))
            errors = np.array([errors_mm(results, wanted).mean(1) for results in runs])
            lost = np.array([[result.lost for result in results] for results in runs])
            error = figure(errors.mean(), high=most)
            silent = figure(100 * np.mean((errors > 150) & ~lost), high=most_silent)
            yield f"{clip}, {hz:,} Hz", sequence.fps, error, 100 * lost.mean(), silent
