"""What training takes from a clip: the subject's motion for the filters, and windows of readings for the SVM."""

import zlib
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..batch.workspace import Arrays
from ..core import FloatArray, InputError, IntArray
from ..files.scenes import Scene
from ..patterns import PatternSet
from ..patterns.ideal import sense_schedule
from ..processors.smashed.clip import project_frames
from ..processors.smashed.projection import project_video, to_cells
from .clips import Clip
from .surveys import Survey

_ROOM_CELLS = 3
_LARGEST_SHIFT = 16
_USUAL_BLOCK, _LEAD_FRAMES = (33, 33), 8


@dataclass(frozen=True, eq=False)
class Example:
    """A clip near its subject, in cells."""

    changes: FloatArray
    """(T - 1, H, W): from each picture to the next."""
    track: FloatArray
    """(T, 4): the subject's centre row and column, height and width, or NaN."""

    @classmethod
    def of(cls, pictures: FloatArray, boxes: FloatArray) -> "Example":
        """From pictures (T, H, W), and x, y, w, h in the same cells."""
        track = np.hstack([boxes[:, 1::-1] + boxes[:, :1:-1] / 2 - 0.5, boxes[:, :1:-1]])
        rows, cols = (
            np.abs(np.arange(side) - track[1:, axis, None]) <= track[1:, axis + 2, None] / 2 + _ROOM_CELLS
            for axis, side in enumerate(pictures.shape[1:])
        )
        changes = np.nan_to_num(np.diff(pictures, axis=0)) * (rows[:, :, None] & cols[:, None])
        left, top, width, height = cv2.boundingRect(changes.any(0).view(np.uint8))
        if not width:
            raise InputError("Nothing moves within its boxes.")
        changes = changes[:, top : top + height, left : left + width]
        return cls(changes / np.abs(changes).max(), track - [top, left, 0, 0])

    @cached_property
    def _filled(self) -> FloatArray:
        seen = np.flatnonzero(np.isfinite(self.track[:, 0]))
        return np.column_stack([np.interp(np.arange(len(self.track)), seen, column[seen]) for column in self.track.T])

    def stretches(self, frames: int) -> tuple[IntArray, FloatArray]:
        """The first frames of the stretches that show the subject best, and their tracks (n, frames + 1, 4)."""
        starts = _best_starts(self.track, frames + 1)
        return starts, sliding_window_view(self._filled, frames + 1, 0)[starts].swapaxes(1, 2)


def prepare(clip: Clip, found: Survey, patterns: PatternSet, cell: int, zoom: float, frames: int, count: int) -> Arrays:
    """An `Example`'s arrays, and `count` windows (T, H, W) of projections, for filters of `frames` frames."""
    total = len(found.boxes)
    if total <= frames:
        raise InputError(f"It is too short: it has {total} of the {frames + 1} frames that the filters need.")
    # The windows of a short clip are cut a little shorter still, so that they differ.
    length = int(np.clip(total - 4, frames + 1, 2 * frames))
    starts = _best_starts(found.boxes, length)
    starts = starts[((np.arange(count) + 0.5) / count * len(starts)).astype(int)]
    if clip.is_recording:
        projections = clip.projections(patterns, cell, slice(found.first, found.first + total))
        windows = [projections[start : start + length] for start in starts]
        pictures, soft = [_resized(picture, zoom) for picture in projections], np.zeros(0, np.float32)
    else:
        scene, _ = clip.scene()
        pictures = [to_cells(_resized(scene.read(found.first + n), zoom), cell) for n in range(total)]
        # Each window meets the patterns at another place, so that the SVM cannot learn the place.
        reach = np.minimum(np.array(found.shape) // 8, _LARGEST_SHIFT)
        shifts = np.random.default_rng(zlib.crc32(ascii(clip.name).encode())).integers(-reach, reach + 1, (count, 2))
        windows = []
        for start, shift in zip(found.first + starts, shifts, strict=True):
            moved = (shifted(scene.read(start + n), *shift) for n in range(length))
            windows.append(np.stack(list(project_video(moved, patterns.matrix, cell))))
        soft = _soft_windows(scene, found, shifts[0], patterns, cell, starts, length)
    example = Example.of(np.stack(pictures), found.boxes / (cell * zoom))
    return {"changes": example.changes, "track": example.track, "windows": np.stack(windows), "soft_windows": soft}


def _soft_windows(
    scene: Scene, found: Survey, shift: IntArray, patterns: PatternSet, cell: int, starts: IntArray, length: int
) -> FloatArray:
    """The same stretches, as a slow camera's schedule shows them."""
    block = patterns.block if min(patterns.block) >= 8 and max(patterns.block) <= 64 else _USUAL_BLOCK
    first = max(0, int(starts.min()) - _LEAD_FRAMES)
    moved = [shifted(scene.read(found.first + n), *shift) for n in range(first, int(starts.max()) + length)]
    pictures = project_frames(sense_schedule(moved, block, found.fps), patterns, cell).pictures
    return np.stack([pictures[start - first :][:length] for start in starts])


def shifted(picture: FloatArray, down: int, across: int) -> FloatArray:
    """The picture moved by whole pixels, with its edges drawn out to fill the space."""
    (height, width), top, left = picture.shape, max(-down, 0), max(-across, 0)
    padded = cv2.copyMakeBorder(picture, max(down, 0), top, max(across, 0), left, cv2.BORDER_REPLICATE)
    return np.asarray(padded[top : top + height, left : left + width])


def _resized(picture: FloatArray, zoom: float) -> FloatArray:
    return np.asarray(cv2.resize(picture, None, fx=1 / zoom, fy=1 / zoom, interpolation=cv2.INTER_AREA))


def _best_starts(track: FloatArray, length: int) -> IntArray:
    shown = sliding_window_view(np.isfinite(track[:, 0]), length).sum(1)
    return np.flatnonzero(shown >= 0.9 * shown.max())
