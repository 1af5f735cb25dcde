"""Calibrated cameras with lens distortion, in OpenCV's conventions: pixel centres are whole numbers."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...core import BoolArray, FloatArray, Shape
from ...core.compiled import compiled

Lens = tuple[tuple[float, ...], bool]
"""Eight distortions, and whether they are those of a fisheye."""

_NEAREST_MM = 100.0


@dataclass(frozen=True, eq=False)
class Camera:
    """A calibrated camera, with OpenCV's lens model. World coordinates are in millimetres."""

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
        return self.view(points_mm)[..., :2]

    def sees(self, points_mm: FloatArray) -> BoolArray:
        """Whether each point (..., 3) falls within the picture."""
        pixels = self.project(points_mm)
        return np.asarray(((pixels >= 0) & (pixels < self.shape[::-1])).all(-1))

    def view(self, points_mm: FloatArray) -> FloatArray:
        """(..., 4): each point's x and y, the pixels that a millimetre spans there, and its distance."""
        points = np.ascontiguousarray(points_mm, float).reshape(-1, points_mm.shape[-1])
        return _view(points, *self._optics).reshape(*points_mm.shape[:-1], 4)

    def binned(self, factor: int) -> "Camera":
        """The camera whose pixels are squares of `factor` of these. Rows and columns left over are dropped."""
        shift = (1 / factor - 1) / 2
        scaling = np.array([[1 / factor, 0, shift], [0, 1 / factor, shift], [0, 0, 1]])
        return replace(self, shape=(self.shape[0] // factor, self.shape[1] // factor), matrix=scaling @ self.matrix)

    def reframed(self, shape: Shape, corner: tuple[float, float] = (0, 0)) -> "Camera":
        """The camera for pictures of `shape`, in which this one's first pixel has the row and column `corner`."""
        return replace(self, shape=shape, matrix=self.matrix + np.outer((corner[1], corner[0], 0), (0, 0, 1)))

    @cached_property
    def _optics(self) -> tuple[FloatArray, FloatArray, Lens, float]:
        lens = (*map(float, self.distortions), 0.0, 0.0, 0.0, 0.0)[:8], self.fisheye
        # Past some radius the polynomial would fold far-off points back into the picture.
        radii = np.linspace(0, 8, 801)
        folds = np.flatnonzero(np.diff([radius * _gain(radius**2, lens) for radius in radii]) <= 0)
        widest = float(radii[folds[0] if folds.size else -1] ** 2)
        placing = np.column_stack([self.rotation, self.translation_mm])
        return np.ascontiguousarray(placing, float), np.ascontiguousarray(self.matrix, float), lens, widest


@compiled
def _view(points: FloatArray, placing: FloatArray, matrix: FloatArray, lens: Lens, widest: float) -> FloatArray:
    seen = np.empty((len(points), 4))
    p1, p2 = (0.0, 0.0) if lens[1] else (lens[0][2], lens[0][3])
    focal = np.sqrt(matrix[0, 0] * matrix[1, 1])
    for point in range(len(points)):
        a, b, c = points[point, 0], points[point, 1], points[point, 2]
        depth = placing[2, 0] * a + placing[2, 1] * b + placing[2, 2] * c + placing[2, 3]
        nearness = 1 / depth if depth > _NEAREST_MM else np.nan
        x = (placing[0, 0] * a + placing[0, 1] * b + placing[0, 2] * c + placing[0, 3]) * nearness
        y = (placing[1, 0] * a + placing[1, 1] * b + placing[1, 2] * c + placing[1, 3]) * nearness
        squared = x * x + y * y
        gain = _gain(min(squared, widest), lens)
        x, y = (
            x * gain + 2 * p1 * x * y + p2 * (squared + 2 * x * x),
            y * gain + 2 * p2 * x * y + p1 * (squared + 2 * y * y),
        )
        seen[point, 0] = matrix[0, 0] * x + matrix[0, 1] * y + matrix[0, 2]
        seen[point, 1] = matrix[1, 1] * y + matrix[1, 2]
        seen[point, 2], seen[point, 3] = focal * gain * nearness, depth * np.sqrt(1 + squared)
    return seen


@compiled
def _gain(squared: float, lens: Lens) -> float:
    """How much the lens stretches a radius, given its square."""
    k, fisheye = lens
    if fisheye:
        radius = math.sqrt(squared) + 1e-12
        angle = math.atan(radius)
        return angle * (1 + angle**2 * (k[0] + angle**2 * (k[1] + angle**2 * (k[2] + angle**2 * k[3])))) / radius
    above = 1 + squared * (k[0] + squared * (k[1] + squared * k[4]))
    return above / (1 + squared * (k[5] + squared * (k[6] + squared * k[7])))
