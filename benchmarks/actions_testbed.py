"""Weizmann through the calibrated sim:testbed, with its noise, against ideal readings of the same scenes.

Clips stand side by side within the round field, and each is cut from the projection to be classified.
The models are those of ideal readings. An argument takes only that many clips, person by person.
"""

import sys
from collections.abc import Iterator
from functools import cache, partial

import numpy as np
import weizmann
from common import report

from muxcam.drivers.arrays import FloatArray, Shape
from muxcam.instrument import Bench, Frame, Sensing, sense_video
from muxcam.instrument.actions import Clip
from muxcam.instrument.processors.smashed import ActionModel
from muxcam.instrument.processors.smashed.clip import classify_pictures, project_frames

HEIGHT, WIDTH, FRAMES = 144, 180, 28


def corners(sensing: Sensing) -> Iterator[Shape]:
    """Of tiles that lie wholly in measured blocks."""
    for top in range(sensing.shape[0] // 2 - 2 * HEIGHT, sensing.shape[0] - HEIGHT, HEIGHT):
        columns = np.flatnonzero(sensing.measured[top : top + HEIGHT].all(0))
        yield from ((top, int(left)) for left in columns[: len(columns) // WIDTH * WIDTH : WIDTH])


def mosaic(shown: dict[Clip, Shape], shape: Shape) -> FloatArray:
    """Subjects of 0.9 on a ground of 0.2, which adds its shot noise."""
    scene = np.full((FRAMES, *shape), 0.2, np.float32)
    for clip, (top, left) in shown.items():
        video = weizmann.pictures(clip)[:FRAMES]
        scene[: len(video), top : top + HEIGHT, left : left + WIDTH] += 0.7 * video
    return scene


def count_right(frames: list[Frame], shown: dict[Clip, Shape], models: dict[Clip, ActionModel]) -> int:
    project, right = cache(partial(project_frames, frames, next(iter(models.values())).patterns)), 0
    for clip, corner in shown.items():
        cell = models[clip].bank.cell
        (top, left), (bottom, end) = -(-np.array(corner) // cell), np.add(corner, (HEIGHT, WIDTH)) // cell
        pictures = project(cell)[0][: len(weizmann.pictures(clip)), top:bottom, left:end]
        right += classify_pictures(pictures, models[clip]).label == clip.label
    return right


def main() -> None:
    models = weizmann.models("designed 1%")
    clips = list(models)[: int(sys.argv[1]) if sys.argv[1:] else None]
    chosen = models[clips[0]].patterns
    ideal = noisy = 0
    with Bench.open("sim:testbed") as bench:
        calibration = bench.calibrate()
        sensing = bench.acquire(chosen, calibration).sensing
        places = list(corners(sensing))
        for first in range(0, len(clips), len(places)):
            shown = dict(zip(clips[first:], places, strict=False))
            scene = mosaic(shown, sensing.shape)
            bench.set_scene(scene, freeze=True)
            noisy += count_right(list(bench.prepare(chosen, calibration).frames(FRAMES)), shown, models)
            ideal += count_right(list(sense_video(scene, chosen)), shown, models)
            print(f"Of {first + len(shown)} clips, {ideal} are right ideally and {noisy} on the testbed", flush=True)
    report("Ideal readings, designed 1%", 100 * ideal / len(clips), "%")
    report("sim:testbed", 100 * noisy / len(clips), "%")
    report("Loss", 100 * (ideal - noisy) / len(clips), "points", at_most=8)


if __name__ == "__main__":
    main()
