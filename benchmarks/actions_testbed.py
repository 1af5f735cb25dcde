"""Weizmann through the calibrated sim:testbed, with its noise, against ideal readings of the same scenes.

Twenty clips at a time stand side by side in the field, and each is cut from the projection to be classified.
The models are those of ideal readings.
"""

from functools import cache, partial

import numpy as np
import weizmann
from common import report

from muxcam.instrument import Bench, Frame, sense_video
from muxcam.instrument.actions import Clip
from muxcam.instrument.arrays import FloatArray
from muxcam.instrument.processors.smashed import ActionModel
from muxcam.instrument.processors.smashed.clip import classify_pictures, project_frames

GRID, TILE, FRAMES = (5, 4), (144, 180), 64


def mosaic(clips: list[Clip]) -> FloatArray:
    """White subjects of 0.9 on a ground of 0.2, which adds its shot noise."""
    videos = [weizmann.pictures(clip)[:FRAMES] for clip in clips]
    scene = np.full((max(map(len, videos)), *np.multiply(GRID, TILE)), 0.2, np.float32)
    for place, video in zip(np.ndindex(GRID), videos, strict=False):
        top, left = np.multiply(place, TILE)
        scene[: len(video), top : top + TILE[0], left : left + TILE[1]] += 0.7 * video
    return scene


def count_right(frames: list[Frame], corner: FloatArray, models: dict[Clip, ActionModel]) -> int:
    project, right = cache(partial(project_frames, frames, next(iter(models.values())).patterns)), 0
    for place, (clip, model) in zip(np.ndindex(GRID), models.items(), strict=False):
        cell, start = model.bank.cell, corner + np.multiply(place, TILE)
        (top, left), (bottom, end) = -(-start // cell), (start + TILE) // cell
        pictures = project(cell)[0][: len(weizmann.pictures(clip)), top:bottom, left:end]
        right += classify_pictures(pictures, model).label == clip.label
    return right


def main() -> None:
    models = weizmann.models("designed 1%")
    clips, chosen = sorted(models, key=lambda clip: clip.path.stat().st_size), next(iter(models.values())).patterns
    ideal = noisy = 0
    with Bench.open("sim:testbed") as bench:
        calibration = bench.calibrate()
        for first in range(0, len(clips), GRID[0] * GRID[1]):
            shown = {clip: models[clip] for clip in clips[first : first + GRID[0] * GRID[1]]}
            scene = mosaic(list(shown))
            bench.set_scene(scene)
            frames = list(bench.prepare(chosen, calibration).frames(len(scene)))
            corner = np.subtract(bench.rig.stage.picture()[1], frames[0].sensing.origin)
            noisy += count_right(frames, corner, shown)
            aligned = (np.pad(picture, [(corner[0], 0), (corner[1], 0)]) for picture in scene)
            ideal += count_right(list(sense_video(aligned, chosen)), corner, shown)
    report("Ideal readings, designed 1%", 100 * ideal / len(clips), "%")
    report("sim:testbed", 100 * noisy / len(clips), "%")
    report("Loss", 100 * (ideal - noisy) / len(clips), "points", at_most=8)


if __name__ == "__main__":
    main()
