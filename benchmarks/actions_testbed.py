"""Weizmann through the calibrated sim:testbed at 120 Hz, with the scene playing by the clock at 25 frames a second.

Clips stand side by side within the round field, and each is cut from the snapshots to be classified.
The models are those of ideal readings, each trained without the person.
"""

import sys
from collections.abc import Iterator
from functools import cache

import cv2
import numpy as np
import weizmann
from common import report

from muxcam.drivers.arrays import Shape
from muxcam.instrument import Bench, Sensing, Video
from muxcam.instrument.processors.smashed import UNKNOWN
from muxcam.instrument.processors.smashed.clip import classify_pictures, project_frames

SECONDS = 2.0
UNTAUGHT = (("bend", "jack", "jump"), ("pjump", "run", "side"), ("skip", "walk", "wave1"))
# The subjects' size, and the rate of the schedule.
CASES = {
    "plain": (1, 25),
    "smaller": (0.7, 25),
    "larger": (1.5, 25),
    "half the rate": (1, 12.5),
    "twice the rate": (1, 50),
}


def corners(sensing: Sensing, height: int, width: int) -> Iterator[Shape]:
    """Of tiles that lie wholly in measured blocks."""
    rows = int(0.86 * sensing.shape[0]) // height
    for top in sensing.shape[0] // 2 + height * (np.arange(rows) - rows / 2):
        columns = np.flatnonzero(sensing.measured[int(top) : int(top) + height].all(0))
        yield from ((int(top), int(left)) for left in columns[: len(columns) // width * width : width])


def filmed(bench: Bench, calibration, zoom: float, fps: float) -> Iterator[tuple]:
    """Each clip, with a function from a cell's size to its pictures. Subjects of 0.9 stand on a ground of 0.2."""
    clips, count = weizmann.clips("silhouettes"), round(25 * SECONDS)
    height, width = round(144 * zoom), round(180 * zoom)
    sensing = bench.prepare(Video(fps), calibration).plan.sensing
    places = list(corners(sensing, height, width))
    for first in range(0, len(clips), len(places)):
        shown, lengths = dict(zip(clips[first:], places, strict=False)), {}
        scene = np.full((count + 2, *sensing.shape), 0.2, np.float32)
        for clip, (top, left) in shown.items():
            video = weizmann.pictures(clip)
            lengths[clip] = min(len(video), count)
            for number, picture in enumerate(scene):
                resized = cv2.resize(video[min(number, len(video) - 1)], (width, height), interpolation=cv2.INTER_AREA)
                picture[top : top + height, left : left + width] += 0.7 * resized
        bench.set_scene(scene)
        run = bench.prepare(Video(fps), calibration)
        frames = list(run.frames(run.frames_in(SECONDS)))
        field = cache(lambda cell, frames=frames, run=run: project_frames(frames, run.plan.patterns, cell, 25)[0])
        for clip, corner in shown.items():

            def tile(cell: int, corner=corner, length=lengths[clip], field=field) -> np.ndarray:
                (top, left), (bottom, right) = -(-np.array(corner) // cell), np.add(corner, (height, width)) // cell
                return field(cell)[:length, top:bottom, left:right]

            yield clip, tile


def label(model, tile) -> str:
    return classify_pictures(tile(model.bank.cell), model, is_soft=True).label


if __name__ == "__main__":
    models = weizmann.models("designed 1%")
    with Bench.open("sim:testbed") as bench:
        calibration = bench.calibrate()
        for case in sys.argv[1:] or CASES:
            right, taught, untaught = [], [], []
            for clip, tile in filmed(bench, calibration, *CASES[case]):
                right.append(label(models[clip], tile) == clip.label)
                for names in UNTAUGHT * (case == "plain"):
                    found = label(weizmann.models("designed 1%", untaught=names)[clip], tile)
                    (untaught if clip.label in names else taught).append(found == UNKNOWN)
            report(f"{case}: right", 100 * np.mean(right), "%", at_least=88 if case == "plain" else 78)
            if untaught:
                report("  actions that were left out of training: unknown", 100 * np.mean(untaught), "%", at_least=60)
                report("  the others: unknown", 100 * np.mean(taught), "%", at_most=10)
