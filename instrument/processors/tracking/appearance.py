"""A thumbnail of the target, which judges any tracker's answer and searches the whole picture."""

import cv2
import numpy as np

from ...core import FloatArray
from ..integral import IntegralImage
from .box import Box
from .interface import ImageScale

_CELLS = 12
_LEARNING_RATE = 0.1
_UNCHANGED, _RECOGNISED = 0.9, 0.85
_TINY = 1e-6


class Appearance:
    def __init__(self, integral: IntegralImage, box: Box, image_scale: ImageScale) -> None:
        self._image_scale, self._last_seen = image_scale, integral
        self._first = self._look(integral, box)
        self._thumbnail = self._first.copy()

    def likeness(self, integral: IntegralImage, box: Box) -> float:
        """1 for the same shading and contrast, and 0 or less for a blank or unrelated patch."""
        return _likeness(self._look(integral, box), self._thumbnail)

    def is_scenery(self, integral: IntegralImage, box: Box) -> bool:
        """Whether this patch looked the same when the target was last seen."""
        return _likeness(self._look(integral, box), self._look(self._last_seen, box)) > _UNCHANGED

    def is_as_at_first(self, integral: IntegralImage, box: Box) -> bool:
        return _likeness(self._look(integral, box), self._first) > _RECOGNISED

    def learn(self, integral: IntegralImage, box: Box) -> None:
        self._thumbnail += self._image_scale.rate(_LEARNING_RATE) * (self._look(integral, box) - self._thumbnail)
        self._last_seen = integral

    def search(self, integral: IntegralImage, last: Box, reach_px: float) -> Box:
        """The likest box anywhere. Look-alikes that were there before count for less, as do those beyond `reach_px`."""
        cell_px = self._image_scale.with_rim(last) / _CELLS
        now, before = (self._likenesses(picture, cell_px) for picture in (integral, self._last_seen))
        rows, cols = (
            length / 2 + (np.arange(count) - (count - 1) / 2) * step
            for length, count, step in zip(integral.shape, now.shape, cell_px, strict=True)
        )
        distances = np.hypot(rows[:, None] - last.centre[0], cols - last.centre[1])
        merit = (now - 0.3 * before.clip(0)) / (1 + 0.2 * (distances / reach_px) ** 2)
        row, col = divmod(int(merit.argmax()), len(cols))
        return Box.around((rows[row], cols[col]), (last.h, last.w))

    def _look(self, integral: IntegralImage, box: Box) -> FloatArray:
        patch = (
            integral.resample(box.centre, self._image_scale.with_rim(box), (_CELLS, _CELLS)) / self._image_scale.span
        )
        return np.asarray(patch - patch.mean())

    def _likenesses(self, integral: IntegralImage, cell_px: FloatArray) -> FloatArray:
        """At every place on a grid about the picture's middle, out to where a quarter of the thumbnail overhangs."""
        shape, known = np.array(integral.shape), self._thumbnail
        counts = np.maximum(np.ceil(shape / cell_px).astype(int) + _CELLS // 2, _CELLS)
        grid = integral.resample(shape / 2, counts * cell_px, tuple(counts)) / self._image_scale.span
        grid -= grid.mean()
        shared, sums, squares = (
            cv2.matchTemplate(values, weights, cv2.TM_CCORR)
            for values, weights in ((grid, known), (grid, np.ones_like(known)), (grid**2, np.ones_like(known)))
        )
        return np.asarray(2 * shared / ((squares - sums**2 / known.size).clip(0) + np.vdot(known, known) + _TINY))


def _likeness(first: FloatArray, second: FloatArray) -> float:
    return float(2 * np.vdot(first, second) / (np.vdot(first, first) + np.vdot(second, second) + _TINY))
