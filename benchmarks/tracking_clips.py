"""Clips with true boxes: the test set, and the validation set on which every choice about the trackers was made."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from common import DATA
from scipy.io import loadmat
from scipy.ndimage import gaussian_filter1d

from muxcam.drivers.arrays import BoolArray, ByteArray, FloatArray
from muxcam.instrument.files.picture_reader import read_picture
from muxcam.instrument.files.scenes import picture_files

TEST_FRAMES = 200
_SHAPE = (240, 320)
_LENGTH = 60


@dataclass(frozen=True, eq=False)
class Clip:
    name: str
    frames: ByteArray
    boxes: FloatArray
    """(frames, 4): x, y, w, h, counted from 0."""

    def pictures(self, scale: float = 1) -> Iterator[FloatArray]:
        for frame in self.frames:
            picture = frame.astype(np.float32) / 255
            kind = cv2.INTER_CUBIC if scale > 1 else cv2.INTER_AREA
            yield picture if scale == 1 else cv2.resize(picture, None, fx=scale, fy=scale, interpolation=kind)

    def errors_px(self, boxes: FloatArray) -> FloatArray:
        """The distance between each box's centre and the true one."""
        apart = np.asarray(boxes) - self.boxes
        return np.hypot(*(apart[:, :2] + apart[:, 2:] / 2).T)


def _bytes(pictures: list[FloatArray]) -> ByteArray:
    return np.rint(np.clip(pictures, 0, 1) * 255).astype(np.uint8)


def otb(part: slice = slice(TEST_FRAMES)) -> Iterator[Clip]:
    """A part of each sequence's annotated frames, in grey."""
    for folder in sorted(path for path in (DATA / "otb").iterdir() if path.is_dir()):
        boxes = np.loadtxt((folder / "groundtruth_rect.txt").read_text().replace(",", " ").splitlines()) - (1, 1, 0, 0)
        # David's boxes start at its 300th picture, and end with its last.
        if files := picture_files(folder / "img")[-len(boxes) :][part]:
            yield Clip(folder.name, _bytes([read_picture(file) for file in files]), boxes[part])


def later_frames() -> Iterator[Clip]:
    """What follows the test frames: forwards and backwards, faster, and with the target at several sizes."""
    for clip in otb(slice(TEST_FRAMES, None)):
        step, side = max(1, round(len(clip.frames) / 60)), np.sqrt(np.median(clip.boxes[:, 2:].prod(1)))
        for order, wanted_px in ((step, 38), (-step, 26), (2 * step, 32), (-3 * step, 55)):
            scale = float(np.clip(wanted_px / side, 0.4, 2))
            frames = _bytes(list(Clip(clip.name, clip.frames[::order], clip.boxes).pictures(scale)))
            yield Clip(f"{clip.name} {order:+d}", frames, clip.boxes[::order] * scale)


def synthetic(count: int, seed: int = 0, still: bool = False) -> Iterator[Clip]:
    """Walkers and bending blobs cut from training pictures, seen by a shaking camera, with blur and a passer-by.

    With `still`, the camera stands still, and the targets are smaller and slower.
    """
    random = np.random.default_rng(seed)
    photos = [read_picture(file) for file in picture_files(DATA / "bsd400")]
    masks = loadmat(DATA / "weizmann" / "original_masks.mat")["original_masks"][0, 0]

    def wander(spread: float, frames: float, size: int = 1) -> FloatArray:
        path = gaussian_filter1d(random.standard_normal((3 * _LENGTH, size)), frames, axis=0)
        return (spread * path / path.std())[_LENGTH : 2 * _LENGTH]

    def sprites(walker: bool) -> Iterator[FloatArray]:
        """(96, 96, 2): the grey level and the opacity."""
        texture = cv2.resize(photos[random.integers(400)][30:150, 30:150], (96, 96), interpolation=cv2.INTER_AREA)
        texture += random.choice((0.15, 0.3, 0.7, 0.85)) - texture.mean()
        if walker:
            for mask in itertools.cycle(np.moveaxis(masks[random.integers(len(masks))], 2, 0)):
                top, left = (round(axis.mean()) for axis in np.nonzero(mask))
                yield np.dstack([texture, np.pad(mask, 48)[top : top + 96, left : left + 96]]).astype(np.float32)
        other, grid = photos[random.integers(400)][40:136, 40:136], np.mgrid[:96, :96][::-1].astype(np.float32)
        outline = cv2.ellipse(
            np.zeros((96, 96), np.float32), (48, 48), (int(random.uniform(24, 40)), 38), 0, 0, 360, 1, -1
        )
        for bend, change in zip(wander(4, 6, 18), wander(0.4, 15), strict=True):
            flow = [cv2.resize(part, (96, 96)).astype(np.float32) for part in bend.reshape(2, 3, 3)]
            mixed = texture + min(abs(float(change[0])), 1) * (other - texture)
            yield cv2.remap(np.dstack([mixed, outline]), *(grid + flow), cv2.INTER_LINEAR)

    def paste(picture: FloatArray, sprite: FloatArray, centre: FloatArray, scale: float, degrees: float) -> None:
        warp = cv2.getRotationMatrix2D((47.5, 47.5), degrees, scale)
        warp[:, 2] += centre - 48
        grey, opacity = np.moveaxis(cv2.warpAffine(sprite, warp, _SHAPE[::-1]), 2, 0)
        picture += opacity * (grey - picture)

    for number in range(count):
        ground = np.block([[photos[random.integers(400)] for _ in range(2)] for _ in range(2)])
        ground = cv2.resize(0.15 + 0.7 * ground, None, fx=1.7, fy=1.7, interpolation=cv2.INTER_CUBIC)
        shake = wander(random.choice((0, 4, 14)) * (not still), 1.8, 2)
        camera = shake + wander(random.choice((0, 40)) * (not still), 14, 2)
        centres = (np.array([160, 120]) + wander(40, random.uniform(4, 12) + 8 * still, 2) - shake).clip(35, (285, 205))
        walker = number % 2 == 0
        scales = np.exp(random.uniform(-0.6, 0.2) + 0.35 * walker - 0.55 * still + wander(0.2, 16)[:, 0])
        angles, light = wander(4 if walker else 18, 10)[:, 0], np.exp(wander(0.15, 8)[:, 0])
        passing = centres[_LENGTH // 2] + random.normal(0, 25, 2) - shake
        passing += np.outer(np.arange(_LENGTH) - _LENGTH // 2, random.normal(0, 4, 2))
        frames, boxes = [], []
        for t, target, passer in zip(range(_LENGTH), sprites(walker), sprites(True), strict=False):
            picture = cv2.getRectSubPix(ground, _SHAPE[::-1], tuple(306 + camera[t]))
            paste(picture, target, centres[t], scales[t], angles[t])
            paste(picture, passer, passing[t], 0.8, 0)
            blur = 1 + 2 * (np.abs(camera[t] - camera[max(t - 1, 0)]) / 3).astype(int)
            frames.append(cv2.blur(picture, tuple(blur)) * light[t])
            size = scales[t] * np.array(cv2.boundingRect((target[..., 1] > 0.5).astype(np.uint8))[2:])
            boxes.append([*(centres[t] - size / 2), *size])
        yield Clip(f"synthetic {number}", _bytes(frames), np.array(boxes))


def interrupted(clip: Clip, leaves: bool) -> tuple[Clip, BoolArray]:
    """The clip with its target gone for a while, and the frames in which it is wholly gone.

    The camera turns away and back if `leaves`. If not, a piece of the far corner of the scene covers the target.
    """
    count, (height, width) = len(clip.frames), clip.frames.shape[1:]
    times = np.linspace(0, 1, count)
    frames, boxes = clip.frames.copy(), clip.boxes.copy()
    if leaves:
        beyond = (boxes[:, 0] + boxes[:, 2])[count // 3 : 2 * count // 3].max() + 30
        for frame, box, shift in zip(
            frames, boxes, np.interp(times, (0.1, 0.42, 0.55, 0.85), (0, beyond, beyond, 0)), strict=True
        ):
            frame[:] = cv2.warpAffine(
                frame, np.array([[1, 0, -shift], [0, 1, 0]]), None, borderMode=cv2.BORDER_REPLICATE
            )
            box[0] -= shift
        return Clip(clip.name, frames, boxes), boxes[:, 0] + boxes[:, 2] <= 0
    gone = (times > 0.4) & (times < 0.6)
    for number in np.flatnonzero(gone):
        x, y, w, h = boxes[number]
        cover = cv2.rectangle(np.zeros((height, width), np.float32), np.int32((x - 8, y - 8, w + 16, h + 16)), 1, -1)
        cover = cv2.blur(cover, (15, 15))
        frames[number] = (1 - cover) * frames[number] + cover * np.roll(
            frames[number], (height // 2, width // 2), (0, 1)
        )
    return Clip(clip.name, frames, boxes), gone
