"""A tracker's results as a table of boxes, and as pictures with the box drawn in."""

import csv
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np

from ..arrays import ByteArray
from ..processors.tracking import Box, Track
from .output import check_destination, replacing
from .pictures import save_video, to_bytes, viewing_range

COLUMNS = ("frame", *Box._fields, "status", "confidence")
_COLOURS = {"tracked": (0, 255, 120), "lost": (255, 60, 60), "skipped": (255, 200, 0)}
_LEAST_VIDEO_PX = 480


def save_tracks(
    tracks: Iterable[Track], path: Path | str, video: Path | str | None = None, fps: float = 25.0, first: int = 0
) -> list[str]:
    """Writes a row for each track, numbered from `first`, and an .mp4 if asked. Returns each one's status."""
    path = check_destination(path, (".csv",))
    video = None if video is None else check_destination(video, (".mp4",))
    statuses: list[str] = []
    with replacing(path) as partial, partial.open("w", newline="", encoding="ascii") as file:
        table = csv.writer(file)
        table.writerow(COLUMNS)

        def written() -> Iterator[tuple[int, Track]]:
            for number, track in enumerate(tracks, first):
                table.writerow(
                    [number, *(f"{value:.2f}" for value in track.box), track.status, f"{track.confidence:.2f}"]
                )
                statuses.append(track.status)
                yield number, track

        if video:
            save_video(annotated(written()), video, fps)
        else:
            deque(written(), maxlen=0)
    return statuses


def annotated(tracks: Iterable[tuple[int, Track]]) -> Iterator[ByteArray]:
    """RGB pictures of numbered tracks. The first that is not skipped sets the brightness. Small ones grow."""
    levels = None
    for number, track in tracks:
        picture = track.integral.picture()
        if levels is None and track.status != "skipped":
            levels = viewing_range(picture)
        grey = to_bytes(picture, levels or viewing_range(picture))
        if track.integral.unknown is not None:
            grey[track.integral.unknown] = 0
        zoom, colour = -(-_LEAST_VIDEO_PX // max(grey.shape)), _COLOURS[track.status]
        shown = cv2.cvtColor(cv2.resize(grey, None, fx=zoom, fy=zoom), cv2.COLOR_GRAY2RGB)
        cv2.rectangle(shown, np.rint(np.multiply(track.box, zoom)).astype(int), colour, 2)
        caption = f"{number} {track.status}"
        (width, height), _ = cv2.getTextSize(caption, cv2.FONT_HERSHEY_SIMPLEX, 0.6, 1)
        shown[: height + 12, : width + 12] //= 4
        cv2.putText(shown, caption, (6, height + 4), cv2.FONT_HERSHEY_SIMPLEX, 0.6, colour, 1, cv2.LINE_AA)
        yield shown
