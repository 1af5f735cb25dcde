"""What lies in front of the camera: a scene, a white card or a lens cap, under a lamp."""

from functools import lru_cache
from typing import Protocol

import cv2
import numpy as np
import pywt.data

from ..drivers import Placement
from ..drivers.arrays import FloatArray, IntArray, Shape
from .settings import LightSettings


class Pictures(Protocol):
    """Grey, where white is 1."""

    def __len__(self) -> int: ...

    def __getitem__(self, number: int, /) -> FloatArray: ...


class Stage:
    """`picture` is the truth, for tests and scores. Calibration and processors never see it."""

    def __init__(self, shape: Shape, light: LightSettings, scene_fps: float | None) -> None:
        self.light = light
        self.step = "scene"
        self.card: FloatArray = np.ones(shape, np.float32)
        """The white card, as it falls on the mirrors."""
        self._shape = shape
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
        self._placed = lru_cache(maxsize=2)(self._on_mirrors)

    def aim(self, placement: Placement) -> None:
        """Say where the patterns lie, and how large their pixels are."""
        if placement != self._placement:
            self._placement = placement
            self._placed.cache_clear()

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

    def _on_mirrors(self, number: int) -> FloatArray:
        picture, (top, left) = self.picture(number)
        scale = self._placement.scale
        picture = picture[max(0, -top) // scale :, max(0, -left) // scale :]
        top, left = (start if start >= 0 else -(-start % scale) for start in (top, left))
        picture = picture[: self._shape[0] // scale + 2, : self._shape[1] // scale + 2]
        large = picture.clip(0).repeat(scale, 1).repeat(scale, 0)[max(0, -top) :, max(0, -left) :]
        mirrors = np.zeros(self._shape, np.float32)
        target = mirrors[max(0, top) :, max(0, left) :][: large.shape[0], : large.shape[1]]
        target[:] = large[: target.shape[0], : target.shape[1]]
        return mirrors

    def picture(self, number: int = 0) -> tuple[FloatArray, Shape]:
        """A frame of the scene in pattern pixels, and the mirror at its first corner."""
        placement, picture = self._placement, self.scene[number]
        sizes = [side * count for side, count in zip(placement.tile_shape, placement.repeats, strict=True)]
        if self._fit:
            zoom = max(size / side for size, side in zip(sizes, picture.shape, strict=True))
            size_px = round(zoom * picture.shape[1]), round(zoom * picture.shape[0])
            picture = cv2.resize(picture, size_px, interpolation=cv2.INTER_AREA)
        # One block is centred wherever the bench's field is; many blocks look at the middle of the DMD.
        single = placement.repeats == (1, 1)
        top, left = (
            start + ((size if single else (full - 2 * start) // placement.scale) - side) // 2 * placement.scale
            for start, size, full, side in zip(placement.origin, sizes, self._shape, picture.shape, strict=True)
        )
        return picture, (top, left)

    def lamp(self, starts_s: FloatArray, exposure_s: float) -> FloatArray:
        """The lamp's mean brightness over each exposure, where steady is 1."""
        if self.step == "dark":
            return np.zeros(len(starts_s))
        drift = self.light.drift * np.sin(2 * np.pi * (starts_s + exposure_s / 2) / self.light.drift_period_s)
        return np.asarray((1 + drift) * (1 + self.light.flicker * self._mains(starts_s, exposure_s)))

    def room_light(self, starts_s: FloatArray, exposure_s: float) -> FloatArray:
        """The same for stray light, as a share of white."""
        steady = 0.0 if self.step == "dark" else self.light.room
        return steady * (1 + self.light.room_flicker * self._mains(starts_s, exposure_s))

    def _mains(self, starts_s: FloatArray, exposure_s: float) -> FloatArray:
        hertz = self.light.flicker_hz
        return np.asarray(np.sinc(hertz * exposure_s) * np.sin(2 * np.pi * hertz * (starts_s + exposure_s / 2)))
