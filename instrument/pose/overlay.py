"""A video of every camera side by side, with the skeleton drawn in."""

import math
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np

from ..arrays import ByteArray, FloatArray
from ..files.output import check_destination
from ..files.pictures import save_video, to_bytes, viewing_range
from ..processors.pose import BONES, JOINTS, PoseResult
from .folder import PoseSequence

_TILE_PX = 720
_SIDE_COLOURS = {"L": (0, 200, 255), "R": (255, 170, 0)}
_LOST = (255, 0, 0)


def save_overlay(sequence: PoseSequence, results: Iterable[PoseResult], path: Path | str) -> None:
    """The subject's left is blue and the right orange. All is red where the subject is lost."""
    path = check_destination(path, (".mp4",))
    levels = [viewing_range(source.picture(0)) for source in sequence.sources]

    def montage(number: int, result: PoseResult) -> ByteArray:
        views = zip(sequence.sources, levels, result.segments_px, strict=True)
        return _grid([_tile(source.picture(number), level, bones, result.lost) for source, level, bones in views])

    save_video((montage(*pair) for pair in enumerate(results)), path, sequence.fps)


def _tile(picture: FloatArray, levels: tuple[float, float], segments_px: FloatArray, lost: bool) -> ByteArray:
    scale = _TILE_PX / max(picture.shape[:2])
    tile = to_bytes(cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), levels)
    tile = tile if tile.ndim == 3 else cv2.cvtColor(tile, cv2.COLOR_GRAY2RGB)
    for (_, joint), ends in zip(BONES, (segments_px + 0.5) * scale - 0.5, strict=True):
        if np.abs(ends).max() < 1e5:
            colour = _LOST if lost else _SIDE_COLOURS.get(JOINTS[joint][0], (255, 255, 255))
            cv2.polylines(tile, [np.rint(ends * 16).astype(np.int32)], False, colour, 2, cv2.LINE_AA, shift=4)
    return tile


def _grid(tiles: list[ByteArray]) -> ByteArray:
    height, width, _ = np.max([tile.shape for tile in tiles], 0)
    across = min(len(tiles), math.ceil(math.sqrt(len(tiles) * 1.3 * height / width)))
    grid = np.zeros((math.ceil(len(tiles) / across) * height, across * width, 3), np.uint8)
    for place, tile in enumerate(tiles):
        grid[place // across * height :, place % across * width :][: tile.shape[0], : tile.shape[1]] = tile
    return grid
