"""A tracker's results as a table of boxes, and as pictures with the box drawn in."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from typing import Any

import cv2
import numpy as np

from ..core import ByteArray, FloatArray
from .output import CSV, MP4, Target, destination
from .pictures import for_viewing, save_video
from .writers import TableWriter

COLUMNS = ("frame", "x", "y", "w", "h", "status", "confidence")
_COLOURS = {"tracked": (0, 255, 120), "lost": (255, 60, 60), "skipped": (255, 200, 0)}
_LEAST_VIDEO_PX = 480

Box = tuple[float, float, float, float]
Track = Any
"""A tracker's result, with its `box`, `status`, `confidence` and `integral` image."""


def save_tracks(
    tracks: Iterable[Track],
    path: Target,
    video: Target | None = None,
    fps: float = 25.0,
    first: int = 0,
    force: bool = False,
) -> list[str]:
    """Writes a row for each track, numbered from `first`, and an .mp4 if asked. Returns each one's status."""
    output = destination(path, force).claim(CSV)
    video = None if video is None else destination(video, force).claim(MP4)
    marks: list[tuple[Box, str]] = []

    def tabled() -> Generator[Track, None, None]:
        with output.writing() as partial, partial.open("w", newline="", encoding="ascii") as file:
            table = TableWriter(file, COLUMNS)
            for number, track in enumerate(tracks, first):
                table.write(
                    [number, *(round(value, 2) for value in track.box), track.status, round(track.confidence, 2)]
                )
                marks.append((track.box, track.status))
                yield track

    with closing(tabled()) as found:
        if video:
            save_video(_annotated(for_viewing(map(_picture, found), video.path.parent), marks, first), video, fps)
        else:
            deque(found, maxlen=0)
    return [status for _, status in marks]


def _picture(track: Track) -> FloatArray:
    unknown, picture = track.integral.unknown, track.integral.picture()
    return picture if unknown is None else np.where(unknown, np.nan, picture)


def _annotated(pictures: Iterable[ByteArray], marks: Iterable[tuple[Box, str]], first: int) -> Iterator[ByteArray]:
    """RGB pictures with each one's box, number and status. Small ones grow."""
    for number, (grey, (box, status)) in enumerate(zip(pictures, marks, strict=True), first):
        zoom, colour = -(-_LEAST_VIDEO_PX // max(grey.shape)), _COLOURS[status]
        shown = cv2.cvtColor(cv2.resize(grey, None, fx=zoom, fy=zoom), cv2.COLOR_GRAY2RGB)
        cv2.rectangle(shown, np.rint(np.multiply(box, zoom)).astype(int), colour, 2)
        caption = f"{number} {status}"
        (width, height), _ = cv2.getTextSize(caption, cv2.FONT_HERSHEY_SIMPLEX, 0.6, 1)
        shown[: height + 12, : width + 12] //= 4
        cv2.putText(shown, caption, (6, height + 4), cv2.FONT_HERSHEY_SIMPLEX, 0.6, colour, 1, cv2.LINE_AA)
        yield shown
