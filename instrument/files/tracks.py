"""A tracker's results as a table of boxes, and as pictures with the box drawn in."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from typing import Any, NamedTuple

import cv2
import numpy as np

from ..core import ByteArray, FloatArray
from .output import CSV, MP4, Target, destination
from .pictures import for_viewing, save_video
from .writers import TableWriter

COLUMNS = ("frame", "x", "y", "w", "h", "status", "confidence")
_COLOURS = {"tracked": (0, 255, 120), "unsure": (255, 140, 0), "lost": (255, 60, 60), "skipped": (255, 230, 0)}
_LEAST_VIDEO_PX = 480

Track = Any
"""A tracker's result, with its `box`, `status`, `confidence` and `integral` image. Or one with `tracks`."""


class Mark(NamedTuple):
    box: tuple[float, float, float, float]
    status: str


Marks = dict[int, Mark]
"""One frame's objects, by their numbers. A lone object has the number 0."""


def save_tracks(
    tracks: Iterable[Track],
    path: Target,
    video: Target | None = None,
    fps: float = 25.0,
    first: int = 0,
    force: bool = False,
    marks: list[Marks] | None = None,
) -> list[str]:
    """Writes a row for each object in each frame, numbered from `first`, and an .mp4 if asked.

    Returns each row's status. Every frame's boxes are added to `marks`.
    """
    output = destination(path, force).claim(CSV)
    video = None if video is None else destination(video, force).claim(MP4)
    frames: list[Marks] = [] if marks is None else marks

    def tabled() -> Generator[Track, None, None]:
        with output.writing() as partial, partial.open("w", newline="", encoding="ascii") as file:
            table = None
            for number, result in enumerate(tracks, first):
                each = getattr(result, "tracks", {0: result})
                table = table or TableWriter(file, (*COLUMNS, *["object"] * (0 not in each)))
                for name, track in each.items():
                    box, rest = (round(value, 2) for value in track.box), (track.status, round(track.confidence, 2))
                    table.write([number, *box, *rest, *[name] * bool(name)])
                frames.append({name: Mark(track.box, track.status) for name, track in each.items()})
                yield result

    with closing(tabled()) as found:
        if video:
            save_video(_annotated(for_viewing(map(_picture, found), video.path.parent), frames, first), video, fps)
        else:
            deque(found, maxlen=0)
    return [mark.status for each in frames for mark in each.values()]


def _picture(track: Track) -> FloatArray:
    unknown, picture = track.integral.unknown, track.integral.picture()
    return picture if unknown is None else np.where(unknown, np.nan, picture)


def _annotated(pictures: Iterable[ByteArray], frames: Iterable[Marks], first: int) -> Iterator[ByteArray]:
    """RGB pictures with each one's boxes, number and status. Small ones grow."""
    for number, (grey, marks) in enumerate(zip(pictures, frames, strict=True), first):
        zoom = -(-_LEAST_VIDEO_PX // max(grey.shape))
        shown = cv2.cvtColor(cv2.resize(grey, None, fx=zoom, fy=zoom), cv2.COLOR_GRAY2RGB)
        for name, (box, status) in marks.items():
            cv2.rectangle(shown, corner := np.rint(np.multiply(box, zoom)).astype(int), _COLOURS[status], 2)
            if name:
                _write(shown, str(name), corner[:2].clip(0), _COLOURS[status])
        status = marks[0].status if 0 in marks else ""
        _write(shown, f"{number} {status}", (0, 0), _COLOURS.get(status, (255, 255, 255)))
        yield shown


def _write(shown: ByteArray, text: str, corner: Iterable[int], colour: tuple[int, int, int]) -> None:
    (left, top), ((width, height), _) = map(int, corner), cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, 0.6, 1)
    shown[top : top + height + 12, left : left + width + 12] //= 4
    cv2.putText(shown, text, (left + 6, top + height + 4), cv2.FONT_HERSHEY_SIMPLEX, 0.6, colour, 1, cv2.LINE_AA)
