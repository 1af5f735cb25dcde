"""The first look at each training clip: where its subject is, and what that says about the filters' scale."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..batch.workspace import Arrays
from ..core import FloatArray, InputError, IntArray, Shape
from ..files.boxes import read_boxes
from ..files.recording import Recording, Sampling
from ..patterns import PatternSet
from ..processors.smashed.projection import blur_cells, to_cells
from .clips import Clip
from .subject import find_subject

FRAMES_SURVEYED = 1000
FRAMES_USED = 160
_SURVEY_CELLS = 112
_SUBJECT_CELLS = 14
_PATH_CELLS = 26


@dataclass(frozen=True, eq=False)
class Survey:
    first: int
    """Of a long clip, only the stretch that shows the subject most is used."""
    boxes: FloatArray
    """(T, 4): x, y, w, h in pixels from frame `first` on, or NaN."""
    shape: Shape
    fps: float

    @classmethod
    def of(cls, arrays: Arrays) -> "Survey":
        height, width = arrays["shape"].tolist()
        return cls(int(arrays["first"]), arrays["boxes"], (height, width), float(arrays["fps"]))

    @property
    def size(self) -> float:
        """The subject's longer side, in pixels."""
        return float(np.nanmedian(self.boxes[:, 2:].max(1)))

    @property
    def speed(self) -> float:
        """In pixels per frame."""
        seen = np.flatnonzero(np.isfinite(self.boxes[:, 0]))
        centres = self.boxes[seen, :2] + self.boxes[seen, 2:] / 2
        return float(np.median(np.abs(np.diff(centres, axis=0)).max(1) / np.diff(seen)))


def survey(clip: Clip, patterns: PatternSet) -> Survey:
    step = 1.0
    if clip.is_recording:
        with Recording(clip.path) as run:
            shape, count, fps = run[0].sensing.shape, len(frames := Sampling(run)), frames.fps
            count, fps = int((count - 1) * (clip.fps or fps) / fps) + 1, clip.fps or fps
    else:
        scene, step = clip.scene()
        shape, count, fps = (scene.read(0).shape[0], scene.read(0).shape[1]), len(scene), scene.fps
    if count < 7:
        raise InputError(f"It is too short: it has {count} of the 7 frames that the shortest filter needs.")
    cell = -(-max(shape) // _SURVEY_CELLS)
    if clip.boxes_path.is_file():
        boxes = _read_boxes(clip.boxes_path, (np.arange(count) * step).astype(int), shape)
    elif clip.is_recording:
        speckled = blur_cells(patterns.matrix, 1) < 0.5 and patterns.rate < 0.5
        boxes = cell * find_subject(clip.projections(patterns, cell, slice(FRAMES_SURVEYED)), speckled)
    else:
        pictures = [to_cells(scene.read(number), cell) for number in range(count)[:FRAMES_SURVEYED]]
        boxes = cell * find_subject(np.stack(pictures))
    seen = np.isfinite(boxes[:, 0])
    if seen.sum() < 3:
        raise InputError(f"Nothing moves in it. If something does, give its boxes in {clip.boxes_path.name}.")
    length = min(len(boxes), FRAMES_USED)
    first = int(np.convolve(seen, np.ones(length), "valid").argmax())
    return Survey(first, boxes[first : first + length], shape, fps)


def choose_frames(surveys: Mapping[Clip, Survey]) -> int:
    """The length of the filters, which leaves them room to slide in nearly every clip."""
    return int(np.clip(0.6 * np.quantile([len(found.boxes) for found in surveys.values()], 0.1), 6, 16))


def choose_zooms(surveys: Mapping[Clip, Survey]) -> dict[Shape, float]:
    """For each size of frame, its scale against the commonest.

    A frame of another size is a crop or another resolution, and the size of the subject tells which.
    """
    shapes = [shape for shape, _ in Counter(found.shape for found in surveys.values()).most_common()]
    sizes: dict[tuple[Shape, str], list[float]] = {}
    for clip, found in surveys.items():
        sizes.setdefault((found.shape, clip.label), []).append(np.log2(found.size))
    zooms = {}
    for shape in shapes:
        labels = [label for other, label in sizes if other == shape and (shapes[0], label) in sizes]
        seen = np.median([np.median(sizes[shape, n]) - np.median(sizes[shapes[0], n]) for n in labels]) if labels else 0
        expected = np.clip(np.log2(shape[0] / shapes[0][0]), -2, 2)
        zooms[shape] = float(2 ** (np.rint(3 * expected) / 3)) if abs(seen - expected) < abs(seen) else 1.0
    return zooms


def choose_cell(surveys: Mapping[Clip, Survey], zooms: Mapping[Shape, float], frames: int) -> int:
    """The coarsest grid that still shows a subject's limbs, or a coarser one if the subject travels far."""
    needed: dict[str, list[float]] = {}
    for clip, found in surveys.items():
        cell = max(found.size / _SUBJECT_CELLS, (found.size + frames * found.speed) / _PATH_CELLS)
        needed.setdefault(clip.label, []).append(cell / zooms[found.shape])
    return max(1, round(np.quantile([np.median(cells) for cells in needed.values()], 0.7)))


def _read_boxes(path: Path, numbers: IntArray, shape: Shape) -> FloatArray:
    """The boxes of these frames. Between the rows of a table that leaves frames out, they are interpolated."""
    boxes = read_boxes(path, numbers)
    ends = boxes[:, :2] + boxes[:, 2:]
    inside = np.asarray(((ends > 0) & (boxes[:, :2] < shape[::-1])).all(1))
    if inside.sum() < 3:
        raise InputError(f"{path.name} has fewer than 3 boxes within the clip's {shape[0]}x{shape[1]} frames.")
    return np.where(inside[:, None], boxes, np.nan)
