"""The distance between whole difference images, from sums along rows that make a run cost two look-ups."""

import numpy as np

from ....arrays import FloatArray, IntArray
from ..cameras import Camera
from ..compiled import compiled
from .base import PictureView, Scorer


class FullView(PictureView):
    def __init__(self, camera: Camera, background: FloatArray) -> None:
        super().__init__(camera, background)
        self._sums, self._empty_sums = np.zeros((2, camera.shape[0], camera.shape[1] + 1, 4), np.float32)
        _accumulate(background, background, self._empty_sums)

    def observe(self, observation: FloatArray) -> None:
        super().observe(observation)
        self._undrawn = _accumulate(observation, self.background, self._sums)

    def _scorer(self, progress: float, empty: bool) -> Scorer:
        factors = np.zeros((len(self.colours), 4), np.float32)
        factors[:, : self.colours.shape[1]] = -2 * self.colours
        factors[:, 3] = (self.colours**2).sum(1)
        sums, undrawn = (self._empty_sums, 0.0) if empty else (self._sums, self._undrawn)
        return lambda runs, limits: undrawn + _changes(runs, limits, sums, factors)


@compiled
def _accumulate(picture: FloatArray, background: FloatArray, sums: FloatArray) -> float:
    """Running sums of y's colours and of |y|² - |y - background|². Returns the total of |y - background|²."""
    total, colour = 0.0, picture.shape[2] == 3
    for row in range(picture.shape[0]):
        red = green = blue = power = missed = np.float32(0)
        for column in range(picture.shape[1]):
            value = picture[row, column, 0]
            red += value
            square, miss = value * value, (value - background[row, column, 0]) ** 2
            if colour:
                second, third = picture[row, column, 1], picture[row, column, 2]
                green += second
                blue += third
                square += second * second + third * third
                miss += (second - background[row, column, 1]) ** 2 + (third - background[row, column, 2]) ** 2
            power += square - miss
            missed += miss
            sums[row, column + 1, 0], sums[row, column + 1, 1] = red, green
            sums[row, column + 1, 2], sums[row, column + 1, 3] = blue, power
        total += float(missed)
    return total


@compiled
def _changes(runs: IntArray, limits: IntArray, sums: FloatArray, factors: FloatArray) -> FloatArray:
    """What each body adds to the distance: over its pixels, |y - colour|² - |y - background|²."""
    changes = np.zeros(len(limits) - 1)
    for body in range(len(changes)):
        total = 0.0
        for run in range(np.uint64(limits[body]), np.uint64(limits[body + 1])):
            row, start, stop, band = runs[run, 0], runs[run, 1], runs[run, 2], runs[run, 3]
            change = factors[band, 3] * np.float32(np.int32(stop) - np.int32(start))
            change += sums[row, stop, 3] - sums[row, start, 3]
            for channel in range(3):
                change += factors[band, channel] * (sums[row, stop, channel] - sums[row, start, channel])
            total += float(change)
        changes[body] = total
    return changes
