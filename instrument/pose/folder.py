"""A folder of synchronised videos or recordings, with all that the tracker needs to start."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from ..core import Closeable, FloatArray, InputError
from ..files.output import RECORDING_SUFFIXES
from ..files.scenes import open_scene
from ..patterns import PatternSet
from ..processors.pose import JOINTS, Camera, Likelihood, PoseResult, PoseTracker, Settings
from ..processors.pose.background import estimate_backgrounds
from ..processors.pose.tracker import Observations, check_in_view
from .agreement import check_in_step, check_same_field, fitted
from .joints import read_first_pose
from .layout import VIDEOS, find_calibration, find_files, find_first_pose
from .rig import read_cameras
from .simulation import default_patterns
from .sources import Source, open_source, pair_by_time

_BACKGROUND_SAMPLES = 25


@dataclass(eq=False)
class PoseSequence(Closeable):
    """`sequence[n]` is what the tracker takes for frame n: a picture or a `Frame` from each camera."""

    cameras: tuple[Camera, ...]
    first_joints_mm: FloatArray
    """NaN if it was opened to find them."""
    likelihood: Likelihood
    fps: float
    sources: Sequence[Source]
    empty_scenes: Sequence[Source]
    inputs: Sequence[Path]
    """Every file that it reads."""
    notes: list[str]
    """Choices that were made for the user."""
    _stack: ExitStack = field(repr=False)

    def __len__(self) -> int:
        return self.sources[0].count

    def __getitem__(self, number: int) -> Observations:
        return tuple(source.observation(range(len(self))[number]) for source in self.sources)

    def __iter__(self) -> Iterator[Observations]:
        return (self[number] for number in range(len(self)))

    @cached_property
    def backgrounds(self) -> list[FloatArray]:
        """Each camera's picture of the empty scene: given, or else estimated from the whole sequence."""
        if not self.empty_scenes:
            samples = [source.pictures(_BACKGROUND_SAMPLES) for source in self.sources]
            return estimate_backgrounds(self.cameras, samples, self.first_joints_mm)
        pictures = [empty.mean_picture(_BACKGROUND_SAMPLES) for empty in self.empty_scenes]
        if all(source.colour for source in self.sources):
            return pictures
        return [open_scene(picture).read(0) if picture.ndim == 3 else picture for picture in pictures]

    def tracker(
        self, settings: Settings | None = None, measurements: int | None = None, seed: int = 0, strip: int | None = None
    ) -> PoseTracker:
        """A new tracker, which must be given frame 0 first."""
        start = (self.cameras, self.backgrounds, self.first_joints_mm, self.likelihood)
        return PoseTracker(
            *start, fps=self.fps, settings=settings, measurements=measurements, frames=len(self), strip=strip, seed=seed
        )

    def track(self, tracker: PoseTracker | None = None, frames: int | None = None) -> Iterator[PoseResult]:
        """A result for every frame, or for the first `frames`."""
        tracker, previous = tracker or self.tracker(), None
        for number in range(min(len(self), frames or len(self))):
            index = int(self.sources[0].indices[number])
            if previous is not None and index > previous + 1:
                tracker.gap(index - previous - 1)
            previous = index
            yield tracker.process(self[number])

    def close(self) -> None:
        """Close the videos and recordings."""
        self._stack.close()


def open_sequence(
    folder: Path | str,
    likelihood: Likelihood | None = None,
    *,
    calibration: Path | str | None = None,
    first_pose: Path | str | None = None,
    same_axes: bool = False,
    patterns: PatternSet | None = None,
    fps: float | None = None,
    posed: bool = True,
) -> PoseSequence:
    """The likelihood is by default `full` where there are videos, and else `block`.

    `block` reads the recordings. Where there are none, or `patterns` are given, it senses the videos instead.
    `same_axes` says that a TRC file has the calibration's axes, and not Y up for Z up. `fps` overrides the files' own.
    Unless it is `posed`, no first pose is read, so the sequence can be looked at but not tracked.
    """
    folder = Path(folder)
    if not folder.is_dir():
        raise InputError(f"There is no folder at {folder}. Give one that holds the videos and their calibration.")
    calibration = Path(calibration or find_calibration(folder))
    cameras = read_cameras(calibration)
    recordings = find_files(folder, cameras, RECORDING_SUFFIXES) if likelihood == "block" and patterns is None else []
    videos = [] if recordings else find_files(folder, cameras, VIDEOS)
    if not videos and not recordings:
        recordings = find_files(folder, cameras, RECORDING_SUFFIXES)
        if not recordings or likelihood is not None or patterns is not None:
            remedy = "Use `likelihood='block'`, with no `rate`." if recordings else "Name each file after its camera."
            raise InputError(f"{folder} has no videos for {', '.join(camera.name for camera in cameras)}. {remedy}")
    likelihood = likelihood or ("full" if videos else "block")
    if patterns is not None and likelihood != "block":
        raise InputError("Patterns and their rate are for the block likelihood only.")
    first_pose = Path(first_pose or (find_first_pose(folder, same_axes) if posed else "first_pose"))
    notes = [] if first_pose.stem == "first_pose" else [f"The first pose is from {first_pose.name}."]
    joints = read_first_pose(first_pose, same_axes, notes) if posed else np.full((len(JOINTS), 3), np.nan)
    if videos and likelihood == "block":
        patterns = patterns or default_patterns()
        notes.append(f"The videos are sensed with {patterns.count} patterns for each block ({patterns.rate:.1%}).")
    kinds = (RECORDING_SUFFIXES, VIDEOS) if recordings else (VIDEOS,)
    empties = next(filter(None, (find_files(folder / "background", cameras, kind) for kind in kinds)), [])
    if not empties:
        notes.append(f"{folder / 'background'} shows no empty scenes, so they are estimated, which is less accurate.")
    if len(cameras) == 1:
        notes.append("One camera says little of depth, so expect large errors along its line of sight.")
    with ExitStack() as stack:
        sources = [open_source(path, stack, patterns) for path in videos or recordings]
        empty_scenes = [open_source(path, stack) for path in empties]
        pair_by_time(sources)
        check_in_step(sources, by_clock=fps is None)
        cameras = tuple(fitted(*pair, notes) for pair in zip(cameras, sources, strict=True))
        for source, empty in zip(sources, empty_scenes, strict=False):
            check_same_field(source, empty)
        turned = first_pose.suffix.lower() == ".trc" and not same_axes
        if posed:
            check_in_view(cameras, joints, " If the TRC file is not turned to Y up, give `same_axes=True`." * turned)
        if fps is None and not sources[0].timed:
            notes.append("The frames carry no times, so they are taken as 25 a second. Give `fps` if they are not.")
        inputs = [calibration, *[first_pose] * posed, *videos, *recordings, *empties]
        rate = sources[0].fps if fps is None else fps
        return PoseSequence(cameras, joints, likelihood, rate, sources, empty_scenes, inputs, notes, stack.pop_all())


def live_tracker(folder: Path | str, fps: float, settings: Settings | None = None) -> PoseTracker:
    """For frames that are yet to be acquired, from a folder's calibration, first pose and recorded backgrounds."""
    folder = Path(folder)
    cameras = read_cameras(find_calibration(folder))
    joints = read_first_pose(find_first_pose(folder, False))
    if not (paths := find_files(folder / "background", cameras, RECORDING_SUFFIXES)):
        raise InputError(f"{folder} has no recordings of the empty scene. Take them with muxcam pose acquire --empty.")
    with ExitStack() as stack:
        empties = [open_source(path, stack) for path in paths]
        backgrounds = [empty.mean_picture(_BACKGROUND_SAMPLES) for empty in empties]
    cameras = tuple(fitted(*pair, []) for pair in zip(cameras, empties, strict=True))
    return PoseTracker(cameras, backgrounds, joints, "block", fps=fps, settings=settings)
