"""What lies in front of the camera: a scene, a white card or a lens cap, under a lamp."""

import math
from functools import lru_cache
from typing import Protocol

import cv2
import numpy as np
import pywt.data
from scipy import sparse

from ..drivers import Placement
from ..drivers.arrays import FloatArray, IntArray, Shape
from .settings import LightSettings


class Pictures(Protocol):
    """White is 1. They are grey, or for a detector with bands, have any number of those last, from blue to red."""

    def __len__(self) -> int: ...

    def __getitem__(self, number: int, /) -> FloatArray: ...


class Stage:
    """`picture` is the truth, for tests and scores. Calibration and processors never see it."""

    def __init__(self, shape: Shape, light: LightSettings, scene_fps: float | None, seed: int = 0) -> None:
        self.light, self._random = light, np.random.default_rng([seed, 1])
        self.step = "scene"
        self.card: FloatArray = np.ones(shape, np.float32)
        """The white card, as it falls on the mirrors."""
        self.beam: FloatArray | None = None
        """The light on each mirror, for a single-pixel detector, if it is uneven."""
        if light.beam_mirrors:
            down, across = (np.exp(-0.5 * ((np.arange(n) - (n - 1) / 2) / light.beam_mirrors) ** 2) for n in shape)
            self.beam = np.outer(down, across).astype(np.float32)
        self._shape, self._fold = shape, lru_cache(maxsize=2)(self._folding)
        self._scene_fps = scene_fps
        self._placement = Placement(shape)
        self._cue: tuple[int, int] | None = (0, 1)
        self._origin_s: float | None = None
        self.set_scene([pywt.data.camera() / np.float32(255)], fit=True)

    def prepare(self, step: str) -> None:
        """ "dark", "white" or "scene"."""
        self.step = step

    def set_scene(self, scene: Pictures, fit: bool = False, fps: float = 0.0) -> None:
        """The scene is centred, one pixel to a pattern pixel; with `fit` it is resized to fill the patterns.

        `fps` is its own speed, which the settings may replace. At 0 it is frozen, and moves on only between frames.
        """
        self.scene, self._fit = scene, fit
        self.fps = fps if self._scene_fps is None or not fps else self._scene_fps
        self._placed = lru_cache(maxsize=2)(lambda number: self._on_mirrors(*self.picture(number)))
        self._pictures = lru_cache(maxsize=2)(lambda number: np.atleast_3d(self.picture(number)[0].clip(0)))

    def aim(self, placement: Placement) -> None:
        """Say where the patterns lie, and how large their pixels are."""
        if placement != self._placement:
            self._placement = placement
            self._placed.cache_clear()
            self._pictures.cache_clear()

    def hold(self) -> None:
        """A video waits at its first picture."""
        self._cue = None

    def cue(self, passes_done: int, repeats: int = 1) -> None:
        """A video's clock starts at the run's first exposure. A frozen one moves on after every `repeats` passes."""
        self._cue, self._origin_s = (passes_done, repeats), self._origin_s if passes_done else None

    def seen(self, loops: IntArray, starts_s: FloatArray, exposure_s: float) -> tuple[IntArray, FloatArray]:
        """The two pictures that each exposure sees, (k, 2), and their shares. `loops` counts its list's turns."""
        places: FloatArray | IntArray = np.zeros(len(loops))
        if self._cue and self.step == "scene" and len(self.scene) > 1:
            self._origin_s = float(starts_s[0]) if self._origin_s is None else self._origin_s
            by_clock = (starts_s + exposure_s / 2 - self._origin_s) * self.fps
            places = by_clock if self.fps else (self._cue[0] + loops) // self._cue[1]
        numbers = (places[:, None].astype(int) + np.arange(2)) % len(self.scene)
        return numbers, np.column_stack([1 - places % 1, places % 1])

    def on_mirrors(self, number: int) -> FloatArray:
        """The light on every mirror, where white is 1. The same array comes back while nothing changes."""
        return self._placed(int(number)) if self.step == "scene" else self.card

    def for_bucket(self, number: int) -> FloatArray:
        """What `folded` takes. The same array comes back while nothing changes."""
        return self._pictures(int(number)) if self.step == "scene" else self.card

    def folded(self, scene: FloatArray, placement: Placement) -> tuple[FloatArray, FloatArray]:
        """The light that each pixel of a tile controls, (h, w, bands), and all the light on the mirrors, (bands,)."""
        if scene is self.card:
            light = scene if self.beam is None else scene * self.beam
            return _tile_sums(light, placement)[..., None], np.array([light.sum(dtype=float)])
        sums = self._fold(placement, self._placement, scene.shape[:2]) @ scene.reshape(-1, scene.shape[2])
        return sums[:-1].reshape(*placement.tile_shape, -1), sums.sum(0)

    def _folding(self, placement: Placement, aim: Placement, shape: Shape) -> sparse.csr_array:
        """From a picture's pixels to those of a tile, with a last row for the mirrors that no tile covers."""
        count, pixels = math.prod(placement.tile_shape), math.prod(shape)
        sources = self._on_mirrors(np.arange(1.0, pixels + 1).reshape(shape), self._corner(shape)).astype(int)
        targets, lit = np.full(self._shape, count), sources > 0
        targets[placement.area] = placement.expand(np.arange(count).reshape(placement.tile_shape))  # type: ignore[arg-type]
        light = np.ones(np.count_nonzero(lit)) if self.beam is None else self.beam[lit].astype(float)
        return sparse.csr_array((light, (targets[lit], sources[lit] - 1)), (count + 1, pixels))

    def _on_mirrors(self, picture: FloatArray, corner: Shape) -> FloatArray:
        (top, left), scale = corner, self._placement.scale
        picture = picture[max(0, -top) // scale :, max(0, -left) // scale :]
        top, left = (start if start >= 0 else -(-start % scale) for start in (top, left))
        picture = picture[: self._shape[0] // scale + 2, : self._shape[1] // scale + 2]
        large = picture.clip(0).repeat(scale, 1).repeat(scale, 0)[max(0, -top) :, max(0, -left) :]
        mirrors = np.zeros((*self._shape, *picture.shape[2:]), picture.dtype)
        target = mirrors[max(0, top) :, max(0, left) :][: large.shape[0], : large.shape[1]]
        target[:] = large[: target.shape[0], : target.shape[1]]
        return mirrors

    def picture(self, number: int = 0) -> tuple[FloatArray, Shape]:
        """A frame of the scene in pattern pixels, and the mirror at its first corner."""
        picture = np.asarray(self.scene[number], np.float32)
        if self._fit:
            zoom = max(size / side for size, side in zip(self._size(), picture.shape, strict=False))
            size_px = round(zoom * picture.shape[1]), round(zoom * picture.shape[0])
            planes = [
                cv2.resize(each, size_px, interpolation=cv2.INTER_AREA)
                for each in np.moveaxis(np.atleast_3d(picture), 2, 0)
            ]
            picture = np.stack(planes, 2) if picture.ndim == 3 else planes[0]
        return picture, self._corner(picture.shape)

    def _size(self) -> list[int]:
        return [side * count for side, count in zip(self._placement.tile_shape, self._placement.repeats, strict=True)]

    def _corner(self, shape: tuple[int, ...]) -> Shape:
        """One block is centred wherever the bench's field is; many blocks look at the middle of the DMD."""
        placement, single = self._placement, self._placement.repeats == (1, 1)
        top, left = (
            start + ((size if single else (full - 2 * start) // placement.scale) - side) // 2 * placement.scale
            for start, size, full, side in zip(placement.origin, self._size(), self._shape, shape, strict=False)
        )
        return top, left

    def lamp(self, starts_s: FloatArray, exposure_s: float) -> FloatArray:
        """The lamp's mean brightness over each exposure, where steady is 1."""
        if self.step == "dark":
            return np.zeros(len(starts_s))
        drift = self.light.drift * np.sin(2 * np.pi * (starts_s + exposure_s / 2) / self.light.drift_period_s)
        noise = self.light.noise * self._random.standard_normal(len(starts_s))
        return np.asarray((1 + drift + noise) * (1 + self.light.flicker * self._mains(starts_s, exposure_s)))

    def room_light(self, starts_s: FloatArray, exposure_s: float) -> FloatArray:
        """The same for stray light, as a share of white."""
        steady = 0.0 if self.step == "dark" else self.light.room
        return steady * (1 + self.light.room_flicker * self._mains(starts_s, exposure_s))

    def _mains(self, starts_s: FloatArray, exposure_s: float) -> FloatArray:
        hertz = self.light.flicker_hz
        return np.asarray(np.sinc(hertz * exposure_s) * np.sin(2 * np.pi * hertz * (starts_s + exposure_s / 2)))


def _tile_sums(light: FloatArray, placement: Placement) -> FloatArray:
    (down, across), (height, width), scale = placement.repeats, placement.tile_shape, placement.scale
    rows = light[placement.area].reshape(down, height, scale, -1).sum((0, 2), dtype=float)
    return np.asarray(rows.reshape(height, across, width, scale).sum((1, 3)))
