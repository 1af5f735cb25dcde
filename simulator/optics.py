"""The relay from mirrors to pixels."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter

from ..drivers.arrays import BoolArray, FloatArray, Shape
from .settings import OpticsSettings

_SAMPLES_ACROSS_PIXEL = 128
_NEGLIGIBLE = 1e-3


@dataclass(frozen=True, eq=False)
class Relay:
    """Plain arrays, so that a rig can be built from formulas or from a calibration."""

    illumination: FloatArray
    """(DMD rows, columns): the share of the scene's light that reaches each mirror."""
    mirrors: FloatArray
    """(2, height, width): the mirror row and column at each pixel's centre."""
    kernel: FloatArray
    """Odd-sized and summing to 1: how the mirrors around that centre weigh in the pixel."""
    area: FloatArray
    """(height, width): the number of mirrors' worth of light that each pixel collects."""
    halos: tuple[tuple[float, float], ...] = ()
    """Each halo's share of the light, and its standard deviation in pixels."""

    @cached_property
    def window(self) -> tuple[slice, slice]:
        """The mirrors that get any light."""
        return _bounds(self.illumination > 0)

    @cached_property
    def _sampling(self) -> tuple[tuple[slice, slice], FloatArray, FloatArray]:
        """The pixels that see the window, and their columns and rows in it once it is padded for the kernel."""
        margin = len(self.kernel) // 2
        rows, cols = (m - part.start + margin for m, part in zip(self.mirrors, self.window, strict=True))
        height, width = (part.stop - part.start + 2 * margin for part in self.window)
        box = _bounds((rows > -1) & (rows < height) & (cols > -1) & (cols < width))
        return box, cols[box].astype(np.float32), rows[box].astype(np.float32)

    @cached_property
    def _blur(self) -> Callable[..., FloatArray]:
        """Fine pixels under a round blur make a kernel that separates, which is quicker."""
        across, down = self.kernel.sum(0), self.kernel.sum(1)
        if np.abs(np.outer(down, across) - self.kernel).sum() < _NEGLIGIBLE:
            return partial(cv2.sepFilter2D, kernelX=across, kernelY=down)
        return partial(cv2.filter2D, kernel=self.kernel)

    def image(self, light: FloatArray) -> FloatArray:
        """What each pixel collects, from the float32 `light` that leaves the mirrors of `window`."""
        padded = cv2.copyMakeBorder(light, *[len(self.kernel) // 2] * 4, cv2.BORDER_CONSTANT)
        box, cols, rows = self._sampling
        seen = cv2.remap(self._blur(padded, -1, borderType=cv2.BORDER_CONSTANT), cols, rows, cv2.INTER_LINEAR)
        core = np.zeros_like(self.area)
        np.multiply(seen, self.area[box], out=core[box])
        halos = [_halo(core, share, sigma_px) for share, sigma_px in self.halos]
        core *= np.float32(1 - sum(share for share, _ in self.halos))
        for halo in halos:
            core += halo
        return core


def _bounds(mask: BoolArray) -> tuple[slice, slice]:
    """The box around a mask, or its first element if it is empty."""
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    return slice(top, top + max(height, 1)), slice(left, left + max(width, 1))


def _halo(core: FloatArray, share: float, sigma_px: float) -> FloatArray:
    # It is smooth, so it is worked out at a lower resolution; powers of two shrink quickest.
    shrink = 2 ** max(0, int(np.log2(sigma_px / 2.5)))
    small = cv2.resize(core, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA)
    small = cv2.GaussianBlur(small, (0, 0), sigma_px / shrink, borderType=cv2.BORDER_CONSTANT)
    return np.asarray(cv2.resize(np.float32(share) * small, core.shape[::-1]))


def build_relay(settings: OpticsSettings, dmd: Shape, sensor: Shape, random: np.random.Generator) -> Relay:
    radius = settings.circle_mirrors / 2
    angle = np.radians(settings.rotation_deg)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    jacobian = settings.mirrors_per_pixel * turn * [1, -1 if settings.flip else 1]
    pixels = np.indices(sensor) - ((np.array(sensor) - 1) / 2 + settings.shift_px)[:, None, None]
    field = np.tensordot(jacobian, pixels, 1) / radius
    field /= 1 + np.tensordot(settings.keystone, field, 1)
    field *= 1 + settings.distortion * (field**2).sum(0)
    mirrors = radius * field + ((np.array(dmd) - 1) / 2)[:, None, None]

    (a, b), (c, d) = (np.gradient(axis) for axis in mirrors)
    area = np.abs(a * d - b * c)
    for _ in range(settings.dust):
        centre, size = random.uniform(0.2, 0.8, 2) * sensor, random.uniform(4, 12) / settings.mirrors_per_pixel
        area *= 1 - 0.6 * np.exp(-((np.indices(sensor) - centre[:, None, None]) ** 2).sum(0) / (2 * size**2))

    rows, cols = (np.arange(side, dtype=np.float32) - (side - 1) / 2 for side in dmd)
    distance = np.hypot(rows[:, None], cols)
    illumination = np.clip(radius + 0.5 - distance, 0, 1) * (1 - settings.vignetting * (distance / radius) ** 2)
    halos = ((settings.halo, settings.halo_mirrors / settings.mirrors_per_pixel),) if settings.halo else ()
    return Relay(illumination, mirrors, _pixel_kernel(jacobian, settings.blur_mirrors), area.astype(np.float32), halos)


def _pixel_kernel(jacobian: FloatArray, blur_mirrors: float) -> FloatArray:
    """A pixel's square as it lies on the mirrors, blurred."""
    steps = (np.arange(_SAMPLES_ACROSS_PIXEL) + 0.5) / _SAMPLES_ACROSS_PIXEL - 0.5
    points = jacobian @ np.reshape(np.meshgrid(steps, steps), (2, -1))
    half = int(np.abs(points).max() + 3 * blur_mirrors + 1)
    square, _, _ = np.histogram2d(points[0], points[1], bins=[np.arange(-half - 0.5, half + 1)] * 2)
    kernel = gaussian_filter(square, blur_mirrors, mode="constant")
    return np.asarray(kernel / kernel.sum(), np.float32)
