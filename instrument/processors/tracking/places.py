"""Where a window of fixed size may be put on a picture."""

import math
from functools import cache

import numpy as np

from ...core import IntArray, Shape
from .box import Box
from .interface import ImageScale

_USUAL_SIDE = 48
# Box features are coarse, so they need more of a small target's surroundings than a correlation filter does.
_SMEAR = 3.0


@cache
def ring(inner: int, outer: int, step: int = 1) -> IntArray:
    """(k, 2) shifts on a grid, from `inner` to `outer` pixels long. The shortest come first, and so win ties."""
    shifts = step * (np.argwhere(np.ones((2 * (outer // step) + 1,) * 2)) - outer // step)
    lengths = np.hypot(*shifts.T)
    order = np.argsort(lengths, kind="stable")
    return np.asarray(shifts[order[(lengths[order] >= inner) & (lengths[order] <= outer)]])


class SearchArea:
    """The first box with its rim, cut to the picture and in whole pixels. It never leaves the picture."""

    def __init__(self, box: Box, image_scale: ImageScale, shape: Shape) -> None:
        x, y, w, h = Box.around(box.centre, image_scale.with_rim(box, _SMEAR)).cut_to(shape).whole_pixels(shape)
        self.size = h, w
        self._first, self._start = box, np.array([y, x])
        # The published radii suit targets of about 50 pixels. A larger one moves further, and needs less precision.
        self._stride = max(1, math.isqrt(w * h) // _USUAL_SIDE)
        self._last = np.subtract(shape, self.size)

    def place(self, box: Box) -> IntArray:
        """The row and column of the window's first pixel, when the target is at `box`."""
        moved = np.rint(np.subtract(box.centre, self._first.centre)).astype(int)
        return np.asarray((self._start + moved).clip(0, self._last))

    def box(self, place: IntArray) -> Box:
        down, across = (place - self._start).tolist()
        return self._first._replace(x=self._first.x + across, y=self._first.y + down)

    def around(self, place: IntArray, shifts: IntArray) -> IntArray:
        places = place + self._stride * shifts
        return np.asarray(places[((places >= 0) & (places <= self._last)).all(1)])
