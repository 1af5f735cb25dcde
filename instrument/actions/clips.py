"""Labelled clips: videos, stacks, folders of frames or recordings, in DIR/<label>/<clip>."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np
from natsort import natsorted

from ..core import FloatArray, Frame, InputError
from ..files.output import RECORDING_SUFFIXES, VIDEO_SUFFIXES
from ..files.picture_reader import PICTURE_SUFFIXES, TIFF_SUFFIXES
from ..files.recording import Recording
from ..files.scenes import Scene, open_scene, scene_files
from ..patterns import PatternSet
from ..patterns.ideal import sense_video
from ..processors.smashed import NOTHING, UNKNOWN
from ..processors.smashed.clip import project_frames
from ..processors.smashed.projection import project_video

PICTURE_CLIP_SUFFIXES = (*VIDEO_SUFFIXES, *TIFF_SUFFIXES)
CLIP_SUFFIXES = (*PICTURE_CLIP_SUFFIXES, *RECORDING_SUFFIXES)
_ENOUGH_FPS = 12.5


@dataclass(frozen=True)
class Clip:
    """A video, a folder of frames or a recording at `path`, and the `label` of its action."""

    path: Path
    label: str = ""
    group: str = ""
    """Who performs it, or whatever else must not be on both sides of an evaluation."""
    fps: float | None = None
    """The rate at which it is read. By default that is its own."""

    @property
    def name(self) -> str:
        """What reports call it."""
        return f"{self.label}/{self.path.name}" if self.label else str(self.path)

    @property
    def is_recording(self) -> bool:
        """Whether it holds readings, and not pictures."""
        return self.path.suffix.lower() in RECORDING_SUFFIXES and not self.path.is_dir()

    @property
    def boxes_path(self) -> Path:
        """Where the subject's boxes are, if they are given."""
        return self.path / "boxes.csv" if self.path.is_dir() else self.path.with_suffix(".csv")

    @property
    def files(self) -> list[Path]:
        """All that may be read of it."""
        return [self.path, self.boxes_path, *scene_files(self.path)]

    def scene(self) -> tuple[Scene, float]:
        """The pictures of a clip that is not a recording, and the frames of the file that each stands for."""
        scene = open_scene(self.path)
        # Filters need the frames between a slow camera's, which are interpolated when the model is used.
        step, shape = min(scene.fps / (self.fps or scene.fps), max(2, scene.fps / _ENOUGH_FPS)), scene.read(0).shape

        def read(index: int) -> FloatArray:
            if (picture := scene.read(int(index * step))).shape != shape:
                raise InputError(f"Frame {int(index * step)} is not the size of the first. Make all frames alike.")
            return picture

        return Scene(scene.name, int((len(scene) - 1) / step) + 1, read, scene.fps / step), step

    def sensed(self, patterns: PatternSet) -> Iterator[Frame]:
        """As an ideal camera reads its pictures."""
        scene = open_scene(self.path)
        return sense_video(scene, patterns, fps=scene.fps)

    def projections(self, patterns: PatternSet, cell: int, frames: slice = slice(None)) -> FloatArray:
        """(T, H, W) in cells. Pictures are sensed by an ideal camera."""
        if self.is_recording:
            with Recording(self.path) as run:
                wanted = islice(
                    run.scene_frames(), frames.stop and math.ceil(frames.stop * run.fps / (self.fps or run.fps)) + 1
                )
                return project_frames(wanted, patterns, cell, self.fps)[0][frames]
        scene, _ = self.scene()
        return np.stack(list(project_video(map(scene.read, range(len(scene))[frames]), patterns.matrix, cell)))


def find_clips(folder: Path | str, group_pattern: str | None = None, fps: float | None = None) -> list[Clip]:
    """Each clip's group is the first word, apart from the label, in which the clips' names differ.

    Or it is what the regular expression `group_pattern` finds in the name: its first bracket, if it has one.
    """
    if fps is not None and not 0.1 <= fps <= 1000:
        raise InputError(f"`fps` is from 0.1 to 1000, not {fps:g}.")
    clips = []
    for home in label_folders(folder, "clip"):
        paths = [path for path in _entries(home) if path.is_dir() or path.suffix.lower() in CLIP_SUFFIXES]
        if not paths:
            loose = any(path.suffix.lower() in PICTURE_SUFFIXES for path in _entries(home))
            advice = "Put each clip's frames in a folder of its own." if loose else "Fill it or remove it."
            raise InputError(f"{home} holds no clips: folders of frames, or {', '.join(CLIP_SUFFIXES)}. {advice}")
        clips += [Clip(path.absolute(), home.name, fps=fps) for path in paths]
    groups = _first_difference(clips) if group_pattern is None else [_found(group_pattern, clip) for clip in clips]
    return [replace(clip, group=group) for clip, group in zip(clips, groups, strict=True)]


def label_folders(folder: Path | str, item: str) -> list[Path]:
    folder = Path(folder)
    found = [path for path in _entries(folder) if path.is_dir()] if folder.is_dir() else []
    if not found:
        state = "holds no folders" if folder.is_dir() else "is not a folder"
        raise InputError(f"{folder} {state}. Give a folder that is laid out as DIR/<label>/<{item}>.")
    if any(path.name == NOTHING for path in found):
        raise InputError(f"'{NOTHING}' is the answer when nothing is found, and needs no examples. Remove its folder.")
    if any(path.name == UNKNOWN for path in found):
        raise InputError(
            f"'{UNKNOWN}' is the answer for what was not taught, and needs no examples. Remove its folder."
        )
    return found


def recorded_patterns(clips: Sequence[Clip]) -> PatternSet | None:
    """The patterns of the first recording that can be read."""
    for clip in clips:
        try:
            if clip.is_recording:
                with Recording(clip.path) as run:
                    return run.segments[0].patterns
        except InputError:
            continue  # Training reports it.
    return None


def _entries(folder: Path) -> Iterator[Path]:
    return (path for path in natsorted(folder.iterdir()) if not path.name.startswith((".", "__MACOSX")))


def _stem(clip: Clip) -> str:
    return clip.path.name if clip.path.is_dir() else clip.path.stem


def _first_difference(clips: Sequence[Clip]) -> list[str]:
    def words(clip: Clip) -> list[str]:
        unlabelled = re.sub(rf"(?<![^\W\d_]){re.escape(clip.label.lower())}(?![^\W\d_])", " ", _stem(clip).lower())
        return [*re.findall(r"[^\W_]+", unlabelled), ""]

    names = [words(clip) for clip in clips]
    return list(next((column for column in zip(*names, strict=False) if len(set(column)) > 1), map(_stem, clips)))


def _found(pattern: str, clip: Clip) -> str:
    try:
        match = re.search(pattern, _stem(clip))
    except re.error as error:
        raise InputError(f"`group` is a regular expression, and '{pattern}' is not one: {error}.") from None
    if match is None:
        raise InputError(f"`group` '{pattern}' finds nothing in the name of {clip.name}.")
    return match[1 if match.lastindex else 0] or ""
