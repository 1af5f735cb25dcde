"""Scenes that move: clips, and stills that are panned, with cut-out pieces passing in front."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import cv2
import numpy as np
import torch
from numpy.random import Generator
from scipy.ndimage import gaussian_filter1d

from ..core import ByteArray, FloatArray, Shape
from ..processors.reconstruction.video.flow import flow, warped
from .cameras import log_uniform
from .crops import crops

_FINER = 4
_CLIP_SHARE, _SYNTHETIC_SHARE = 0.45, 0.08
Layer = Callable[[int], FloatArray]


def filled_in(clip: Sequence[FloatArray]) -> ByteArray:
    """With pictures between its frames, by optical flow."""
    pictures = []
    for first, second in pairwise(clip):
        ends = [(torch.from_numpy(a), flow(a, b, 0.5)) for a, b in ((first, second), (second, first))]
        for share in np.arange(_FINER, dtype=np.float32) / _FINER:
            early, late = (
                warped(picture, -part * by) for (picture, by), part in zip(ends, (share, 1 - share), strict=True)
            )
            pictures.append((early.lerp(late, float(share)) * 255).round().clamp(0, 255).byte().numpy())
    return np.array(pictures)


def moving_scene(
    stills: Sequence[FloatArray], clips: Sequence[ByteArray], shape: Shape, steps: int, period: int, random: Generator
) -> FloatArray:
    """(steps, height, width). `period` steps make one picture of a video."""
    is_clip = bool(clips) and random.random() < _CLIP_SHARE
    source = _played(clips, shape, period, random) if is_clip else _held(stills, shape, random)
    is_panned = random.random() < (0.25 if is_clip else 0.45)
    camera = _path(steps, period, log_uniform((0.08, 4), random) * is_panned, 0.004, random)
    scene = np.array([_moved(source(step), shape, camera[step], cv2.BORDER_REFLECT) for step in range(steps)])
    for _ in range(random.integers(2) if is_clip else random.choice(5, p=(0.15, 0.35, 0.25, 0.15, 0.1))):
        piece = _cut_out(stills, round(min(shape) * log_uniform((0.15, 0.9), random)) + 4, random)
        path = _path(steps, period, log_uniform((0.2, 5), random), 0.02, random) + camera
        path[:, :2] += random.uniform(-0.4, 0.4, 2) * shape[::-1] - path[random.integers(steps), :2]
        for picture, place in zip(scene, path, strict=True):
            shade, cover = cv2.split(_moved(piece, shape, place, cv2.BORDER_CONSTANT))
            picture += shade - cover * picture
    if random.random() < 0.15:
        scene *= 1 + 0.02 * _wander(steps, 3 * period, 1, random)[..., None].astype(np.float32)
    # The edge of a lit field.
    for view in (scene[:, :: random.choice([1, -1])], scene.mT[:, :: random.choice([1, -1])]):
        view[:, : random.integers(view.shape[1] // 3) * (random.random() < 0.15)] = 0
    return np.asarray(scene.clip(0))


def _held(stills: Sequence[FloatArray], shape: Shape, random: Generator) -> Layer:
    """Often shrunk, since video tends to show a whole scene in few pixels."""
    side, zoom = round(1.5 * max(shape)), random.choice([1, 1, 1.5, 2])
    picture = crops(stills, (round(side * zoom),) * 2, 1, _SYNTHETIC_SHARE, random)[0]
    picture = cv2.resize(
        picture, (side + (side - shape[1]) % 2, side + (side - shape[0]) % 2), None, 0, 0, cv2.INTER_AREA
    )
    return lambda _: picture


def _played(clips: Sequence[ByteArray], shape: Shape, period: int, random: Generator) -> Layer:
    """To and fro, at any speed, size and orientation."""
    clip = np.rot90(clips[int(random.integers(len(clips)))], int(random.integers(4)), (1, 2))[
        :, :: random.choice([1, -1])
    ]
    zoom = log_uniform((max(shape) / min(clip.shape[1:]), max(1.1, max(shape) / min(clip.shape[1:]))), random)
    sides = [min(full, round(side / zoom)) for side, full in zip(shape, clip.shape[1:], strict=True)]
    top, left = (random.integers(full - side + 1) for side, full in zip(sides, clip.shape[1:], strict=True))
    clip, first = clip[:, top : top + sides[0], left : left + sides[1]], random.uniform(0, 2 * len(clip))
    speed, gamma = log_uniform((0.2, 1.5), random) * _FINER / period, log_uniform((0.7, 1.5), random)

    def at(step: int) -> FloatArray:
        place, share = divmod(abs((first + speed * step) % (2 * len(clip) - 4) - len(clip) + 2), 1)
        picture = cv2.addWeighted(
            clip[int(place)], (1 - share) / 255, clip[int(place) + 1], share / 255, 0, None, cv2.CV_32F
        )
        return np.asarray(cv2.resize(picture, shape[::-1], interpolation=cv2.INTER_AREA) ** gamma)

    return at


def _cut_out(stills: Sequence[FloatArray], side: int, random: Generator) -> FloatArray:
    """(side, side, 2): its brightness times its cover, and its cover."""
    rough = cv2.resize(random.standard_normal((5, 5), np.float32), (side, side), interpolation=cv2.INTER_CUBIC)
    down, across = np.indices((side, side)) * 2 / side - 1
    inside = np.hypot(down, across * random.uniform(1, 2.5)) + 0.15 * rough < 0.7
    cover = cv2.GaussianBlur(inside.astype(np.float32), (0, 0), random.uniform(0.4, 1.0))
    shade = cv2.resize(
        crops(stills, (2 * side, 2 * side), 1, _SYNTHETIC_SHARE, random)[0], (side, side), None, 0, 0, cv2.INTER_AREA
    )
    return np.dstack([shade * cover, cover])


def _path(steps: int, period: int, speed_px: float, turning: float, random: Generator) -> FloatArray:
    """(steps, 4): across, down, the angle, and the logarithm of the size. It may stop and start."""
    velocity = _wander(steps, period * log_uniform((1, 30), random), 4, random) * speed_px / period
    if random.random() < 0.3:
        velocity *= (3 * _wander(steps, 6 * period, 1, random)).clip(0, 1)
    path = np.cumsum(velocity * [0.8, 0.6, turning, turning / 2], 0)
    return np.asarray((path - path.mean(0)).clip([-1e3, -1e3, -9, -0.4], [1e3, 1e3, 9, 0.4]))


def _wander(steps: int, length: float, count: int, random: Generator) -> FloatArray:
    noise = random.standard_normal((steps + round(6 * length), count))
    return np.asarray(gaussian_filter1d(noise, length, 0)[round(3 * length) :][:steps] * np.sqrt(3.5 * length))


def _moved(picture: FloatArray, shape: Shape, place: FloatArray, border: int) -> FloatArray:
    if not place.any() and picture.shape == shape:
        return picture
    middle = np.subtract(picture.shape[1::-1], 1) / 2
    matrix = cv2.getRotationMatrix2D(tuple(middle), np.degrees(place[2]), np.exp(place[3]))
    matrix[:, 2] += place[:2] + np.subtract(shape[::-1], 1) / 2 - middle
    return np.asarray(cv2.warpAffine(picture, matrix, shape[::-1], None, cv2.INTER_CUBIC, border))
