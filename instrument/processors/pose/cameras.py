"""Calibrated cameras with lens distortion, in OpenCV's conventions: pixel centres are whole numbers."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...arrays import BoolArray, FloatArray, Shape

_NEAREST_MM = 100.0


@dataclass(frozen=True, eq=False)
class Camera:
    name: str
    shape: Shape
    """Height and width of its pictures."""
    matrix: FloatArray
    """(3, 3) intrinsics, in pixels."""
    distortions: FloatArray
    """k1, k2, p1, p2[, k3[, k4, k5, k6]], or k1 to k4 for a fisheye."""
    rotation: FloatArray
    """(3, 3), from the world to the camera."""
    translation_mm: FloatArray
    fisheye: bool = False

    def project(self, points_mm: FloatArray) -> FloatArray:
        """(..., 3) in the world to (..., 2) as x, y. Points behind the camera are NaN."""
        x, y, _, _ = self.view(points_mm)
        return np.stack([x, y], -1)

    def sees(self, points_mm: FloatArray) -> BoolArray:
        x, y, _, _ = self.view(points_mm)
        return np.asarray((x >= 0) & (x < self.shape[1]) & (y >= 0) & (y < self.shape[0]))

    def view(self, points_mm: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray]:
        """Each point's x and y, the pixels that a millimetre spans there, and its distance."""
        local = self.rotation @ points_mm.reshape(-1, 3).T + self.translation_mm[:, None]
        x, y, depth = local.reshape(3, *points_mm.shape[:-1])
        depth = np.where(depth > _NEAREST_MM, depth, np.nan)
        x, y = x / depth, y / depth
        squared = x * x + y * y
        gain = self._radial(np.minimum(squared, self._widest))
        p1, p2 = (0.0, 0.0) if self.fisheye else self.distortions[2:4]
        x, y = (
            x * gain + 2 * p1 * x * y + p2 * (squared + 2 * x * x),
            y * gain + 2 * p2 * x * y + p1 * (squared + 2 * y * y),
        )
        (fx, skew, cx), (_, fy, cy) = self.matrix[:2]
        return fx * x + skew * y + cx, fy * y + cy, np.sqrt(fx * fy) * gain / depth, depth * np.sqrt(1 + squared)

    def binned(self, factor: int) -> "Camera":
        """The camera whose pixels are squares of `factor` of these. Rows and columns left over are dropped."""
        shift = (1 / factor - 1) / 2
        scaling = np.array([[1 / factor, 0, shift], [0, 1 / factor, shift], [0, 0, 1]])
        return replace(self, shape=(self.shape[0] // factor, self.shape[1] // factor), matrix=scaling @ self.matrix)

    def _radial(self, squared: FloatArray) -> FloatArray:
        if self.fisheye:
            radius = np.sqrt(squared) + 1e-12
            angle = np.arctan(radius)
            return np.asarray(angle * np.polyval([*self.distortions[::-1], 1], angle**2) / radius)
        k1, k2, _, _, k3, k4, k5, k6 = (*self.distortions, 0, 0, 0, 0)[:8]
        gain = 1 + squared * (k1 + squared * (k2 + squared * k3))
        return np.asarray(gain / (1 + squared * (k4 + squared * (k5 + squared * k6))) if k4 or k5 or k6 else gain)

    @cached_property
    def _widest(self) -> float:
        """The squared radius past which the polynomial would fold far-off points back into the picture."""
        radii = np.linspace(0, 8, 801)
        folds = np.flatnonzero(np.diff(radii * self._radial(radii**2)) <= 0)
        return float(radii[folds[0] if folds.size else -1] ** 2)
