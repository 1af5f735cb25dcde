"""How mirrors reach a camera's pixels."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ..drivers.arrays import BoolArray, FloatArray
from .halo import scattered


@dataclass(frozen=True, eq=False)
class Geometry:
    mirrors: FloatArray
    """(2, height, width): the mirror row and column at each pixel's centre."""
    field: BoolArray
    """(height, width): the pixels that the white card lit."""

    @cached_property
    def jacobian(self) -> FloatArray:
        """(2, 2): mirror rows and columns per pixel row and column, averaged over the field."""
        return np.array(
            [[slope[self.field].mean(dtype=float) for slope in np.gradient(axis)] for axis in self.mirrors], float
        )

    @property
    def mirrors_per_pixel(self) -> float:
        return float(np.sqrt(abs(np.linalg.det(self.jacobian))))

    @cached_property
    def bounds(self) -> FloatArray:
        """(2, 2): the lowest mirror row and column of the field, and the highest."""
        inside = self.mirrors[:, self.field]
        return np.array([inside.min(1) - self.mirrors_per_pixel / 2, inside.max(1) + self.mirrors_per_pixel / 2], float)

    def quadratics(self, mirrors: FloatArray) -> FloatArray:
        """Six polynomials of the place in the field, (6, ...), at `mirrors` (2, ...)."""
        places = zip(mirrors, self.bounds.T, strict=True)
        y, x = (np.interp(axis, ends, (-1, 1)).astype(np.float32) for axis, ends in places)
        return np.stack([np.ones_like(x), y, x, y * y, y * x, x * x])

    def seen(self, passed: FloatArray, kernel: FloatArray, at: FloatArray | None = None) -> FloatArray:
        """The mean of the whole mirror image `passed`, weighted by `kernel` around each pixel, or `at` some mirrors."""
        margin = len(kernel)
        top, left = np.maximum(self.bounds[0].astype(int) - margin, 0)
        bottom, right = self.bounds[1].astype(int) + margin
        blurred = cv2.filter2D(passed[top:bottom, left:right], -1, kernel, borderType=cv2.BORDER_CONSTANT)
        rows, cols = (self.mirrors if at is None else at) - np.array([top, left], np.float32)[:, None, None]
        return np.asarray(cv2.remap(blurred, cols, rows, cv2.INTER_LINEAR))


@dataclass(frozen=True, eq=False)
class Optics:
    geometry: Geometry
    kernels: FloatArray
    """(6, size, size): weighted by `geometry.quadratics`, they give the mirrors' weights around a pixel's centre."""
    halos: FloatArray
    """(k, 2): shares of the light, and widths in pixels. A frame less its own blurred shares is free of halo."""
    gain: FloatArray
    """(height, width): each pixel's halo-free reading of white, continued past the rim. Bad pixels have 0."""
    interior: BoolArray
    """(height, width): good pixels that see none of the rim."""
    residuals: FloatArray
    """(k, height, width): measured less predicted, for half-on patterns that were not used in any fit."""

    def predict(self, passed: FloatArray) -> FloatArray:
        """The white card's frame above all-off, for a whole mirror image of transmissions."""
        core = self.gain * self.geometry.field * self.blurred(passed)
        frame = core
        for _ in range(3):
            frame = core + scattered(frame, self.halos)
        return frame

    def blurred(self, passed: FloatArray) -> FloatArray:
        weights = self.geometry.quadratics(self.geometry.mirrors)
        terms = (
            weight * self.geometry.seen(passed, kernel) for weight, kernel in zip(weights, self.kernels, strict=True)
        )
        return sum(terms, np.zeros_like(self.gain))

    @cached_property
    def blur_mirrors(self) -> float:
        """The standard deviation of the blur at the middle of the field, beyond the pixel's own size."""
        offsets = np.indices(self.kernels.shape[1:]) - len(self.kernels[0]) // 2
        variance = float((self.kernels[0] * (offsets**2).sum(0)).sum() / 2)
        return float(np.sqrt(max(0.0, variance - self.geometry.mirrors_per_pixel**2 / 12)))
