"""Moving scenes, and small benches that film them."""

from functools import cache

import cv2
import numpy as np
from benches import small_bench

from muxcam.instrument import Video
from support import photo, psnr

FPS, FINER = 30, 4
SIDES = {"photodiode": 64, "testbed": 99, "swir": 99}
_FAST = {"photodiode": {"photodiode": {"bandwidth_hz": 3e5}}}


def crossing(side, count, speed_px=1.0):
    """FINER pictures for each of `count`: a bright disc that crosses a still photograph."""
    ground, (down, across) = 0.7 * photo(side).astype(np.float32), np.indices((side, side))
    places = side / 5 + speed_px * np.arange(FINER * count + 1) / FINER
    covers = (side / 9 - np.hypot(down - 0.7 * side, across - places[:, None, None]) + 0.5).clip(0, 1)
    return (ground + covers * (0.95 - ground)).astype(np.float32)


def panning(side, count, speed_px):
    large = photo(256).astype(np.float32)
    shifts = [np.array([[1, 0, -60 - speed_px * step / FINER], [0, 1, -50.0]]) for step in range(FINER * count + 1)]
    return np.array([cv2.warpAffine(large, shift, (side, side), flags=cv2.INTER_CUBIC) for shift in shifts]).clip(0, 1)


def fast_bench(preset, **changes):
    return small_bench(preset, scene_fps=FPS * FINER, **_FAST.get(preset, {}) | changes)


@cache
def fast_calibration(preset):
    return fast_bench(preset).calibrate()


def film(preset, scene, count, wanted=None, **changes):
    """The frames of `count` pictures' time, and a function that cuts pictures to the scene."""
    bench = fast_bench(preset, **changes)
    bench.set_scene(scene)
    run = bench.prepare(wanted or Video(FPS, 64 if preset == "photodiode" else None), fast_calibration(preset))
    frames, sensing = list(run.frames(run.frames_in(count / FPS))), run.plan.sensing
    top, left = np.subtract(bench.rig.stage.picture()[1], sensing.origin) // sensing.mirrors_per_pixel
    return frames, lambda pictures: np.array(list(pictures))[:, top:, left:][:, : scene.shape[-2], : scene.shape[-1]]


def scores(pictures, scene):
    return np.array([psnr(picture, truth) for picture, truth in zip(pictures, scene[::FINER], strict=False)])
