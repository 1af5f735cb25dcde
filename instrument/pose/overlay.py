"""A video of every camera side by side, with the skeleton drawn in."""

import math
from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from ..core import ByteArray, FloatArray
from ..files.output import MP4, Target, destination
from ..files.pictures import for_viewing, save_video
from ..processors.pose import BONES, JOINTS, PoseResult
from .folder import PoseSequence

_TILE_PX = 720
_SIDE_COLOURS = {"L": (0, 200, 255), "R": (255, 170, 0)}
_LOST = (255, 0, 0)


def save_overlay(sequence: PoseSequence, results: Iterable[PoseResult], path: Target, force: bool = False) -> None:
    """The subject's left is blue and the right orange. All is red where the subject is lost."""
    output, found = destination(path, force).claim(MP4), list(results)

    def tiles(camera: int) -> Iterator[ByteArray]:
        source = sequence.sources[camera]
        scale = _TILE_PX / max(source.picture(0).shape[:2])
        pictures = map(source.picture, range(len(found)))
        resized = (cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA) for picture in pictures)
        for tile, result in zip(for_viewing(resized, output.path.parent), found, strict=True):
            yield _drawn(tile, scale, result.segments_px[camera], result.lost)

    views = zip(*map(tiles, range(len(sequence.sources))), strict=True)
    save_video((_grid(list(view)) for view in views), output, sequence.fps)


def _drawn(tile: ByteArray, scale: float, segments_px: FloatArray, lost: bool) -> ByteArray:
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
