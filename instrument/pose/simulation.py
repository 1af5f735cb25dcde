"""A four-camera sequence from a motion-capture clip, as a folder that the tracker can read."""

from collections.abc import Iterable, Iterator
from itertools import tee
from pathlib import Path

import cv2
import numpy as np

from ..core import ByteArray, FloatArray, InputError, Progress, ignore
from ..files.output import Target, destination
from ..files.pictures import save_image, save_video, to_bytes
from ..files.recording import Recorder, Setup, record
from ..patterns import PatternSet, designed
from ..patterns.ideal import sense_video
from ..processors.pose import JOINTS, Camera
from .actor import draw_actor, ellipsoids
from .bvh import LANDMARKS, read_motion
from .joints import write_joints
from .rig import write_cameras
from .room import empty_room, pixel_rays, place_cameras

FPS = 60.0
_BLUR_PX = 0.7
_ANKLE_MM = 50.0
_CAMERA_FILES = ("{}.mp4", "{}.h5", "background/{}.png", "background/{}.h5")


def default_patterns() -> PatternSet:
    """Ten for each 33x33 block: a rate of 1%."""
    return designed(block=33, count=10)


def simulate(
    clip: Path | str,
    folder: Target,
    frames: int | None = None,
    *,
    start: int = 0,
    patterns: PatternSet | None = None,
    colour: bool = True,
    noise: float = 0.02,
    seed: int = 0,
    force: bool = False,
    progress: Progress = ignore,
) -> int:
    """Writes videos, recordings, backgrounds, the calibration, the first pose and the truth. Returns the frame count.

    `start` and `frames` count at 60 Hz. `noise` is each pixel's standard deviation, where white is 1. Without `colour`
    the recordings are grey; the videos never are.
    """
    folder, patterns = destination(folder, force), patterns or default_patterns()
    if not 0 <= noise <= 1:
        raise InputError(f"Noise is a standard deviation from 0 to 1, not {noise:g}.")
    motion = read_motion(clip, FPS)
    if not 0 <= start < len(motion.points_mm) or (frames is not None and frames < 1):
        raise InputError(f"{clip} has frames 0 to {len(motion.points_mm) - 1} at 60 Hz. Choose at least one of them.")
    chosen = slice(start, frames and start + frames)
    points, axes = motion.points_mm[chosen], motion.axes[chosen]
    if folder.path.is_file() or (any(folder.path.glob("*")) and not folder.guard.force):
        raise InputError(f"{folder} is not an empty folder. Choose another, or give `force=True` to replace its files.")
    folder.guard.protect([clip])
    cameras = place_cameras(points.reshape(-1, 3))
    names = ["first_pose.csv", "truth.csv", "calibration.toml"]
    names += [form.format(camera.name) for camera in cameras for form in _CAMERA_FILES]
    files = {name: folder.inside(name).claim() for name in names}
    # These two come last, so that a run that is cut short leaves nothing that passes for a whole sequence.
    for name in ("calibration.toml", "truth.csv"):
        files[name].remove()
    middle = np.array([*points[..., :2].mean((0, 1)), points[..., 2].min() - _ANKLE_MM])
    flesh = [ellipsoids(*frame) for frame in zip(points, axes, strict=True)]
    setup = Setup({"source": "pose simulate", "clip": Path(clip).name, "noise": noise}, patterns)

    def film(camera: Camera, generator: np.random.Generator, done: int) -> None:
        video, recording, empty_picture, empty_recording = (files[form.format(camera.name)] for form in _CAMERA_FILES)
        rays = pixel_rays(camera)
        room = empty_room(camera, rays, middle)
        grain = np.float32(noise) * generator.standard_normal(3 * room.size, np.float32)

        def shots() -> Iterator[FloatArray]:
            for number, subject in enumerate(flesh, done + 1):
                picture = room.copy()
                draw_actor(picture, camera, rays, subject)
                yield _exposed(picture, grain, generator)
                progress("film", number, len(cameras) * len(flesh))

        empty = _exposed(room, grain, generator)
        save_image(to_bytes(empty, (0, 1)), empty_picture)
        record(sense_video(_tinted([empty], colour), patterns), empty_recording, setup)
        with Recorder(recording) as recorder:

            def recorded() -> Iterator[ByteArray]:
                filmed, sensed = tee(shots())
                for picture, frame in zip(filmed, sense_video(_tinted(sensed, colour), patterns, fps=FPS), strict=True):
                    recorder.write(frame, setup, commit=False)
                    yield cv2.convertScaleAbs(picture, alpha=255)

            save_video(recorded(), video, FPS)

    for place, generator in enumerate(np.random.default_rng(seed).spawn(len(cameras))):
        film(cameras[place], generator, place * len(flesh))
    truth = points[:, [LANDMARKS.index(name) for name in JOINTS]]
    write_joints(truth[:1], files["first_pose.csv"])
    write_joints(truth, files["truth.csv"])
    write_cameras(cameras, files["calibration.toml"])
    return len(truth)


def _exposed(picture: FloatArray, grain: FloatArray, generator: np.random.Generator) -> FloatArray:
    """The noise is a random stretch of `grain`, since drawing it afresh would take most of the time."""
    blurred: FloatArray = cv2.GaussianBlur(picture, (5, 5), _BLUR_PX)
    blurred += grain[generator.integers(grain.size - picture.size) :][: picture.size].reshape(picture.shape)
    return blurred.clip(0, 1, out=blurred)


def _tinted(pictures: Iterable[FloatArray], colour: bool) -> Iterator[FloatArray]:
    return (picture if colour else cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) for picture in pictures)
