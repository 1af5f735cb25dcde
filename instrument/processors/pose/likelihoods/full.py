"""The distance between whole difference images, from sums along rows that make a run cost two look-ups."""

import numpy as np

from ....core import FloatArray, IntArray
from ....core.compiled import compiled
from ..cameras import Camera
from .base import PictureView, Scorer


class FullView(PictureView):
    def __init__(self, camera: Camera, background: FloatArray, strip: int = 1) -> None:
        super().__init__(camera, background, strip)
        self._sums, self._empty_sums = np.zeros((2, self._rasteriser.strips, camera.shape[1] + 1, 4), np.float32)
        _accumulate(background, background, strip, self._empty_sums)
        self._heights = np.bincount(np.arange(camera.shape[0]) // strip).astype(np.float32)

    def observe(self, observation: FloatArray) -> None:
        super().observe(observation)
        self._undrawn = _accumulate(observation, self.background, self._rasteriser.strip, self._sums)

    def _scorer(self, progress: float, empty: bool) -> Scorer:
        factors = np.zeros((len(self.colours), 4), np.float32)
        factors[:, : self.colours.shape[1]] = -2 * self.colours
        factors[:, 3] = (self.colours**2).sum(1)
        sums, undrawn = (self._empty_sums, 0.0) if empty else (self._sums, self._undrawn)
        return lambda runs, limits: undrawn + _changes(runs, limits, sums, self._heights, factors)


@compiled
def _accumulate(picture: FloatArray, background: FloatArray, strip: int, sums: FloatArray) -> float:
    """Running sums along each strip of y's colours and of |y|² - |y - background|². Returns |y - background|²."""
    height, width, colours = picture.shape
    seen, behind = picture.reshape(height, -1), background.reshape(height, -1)
    light, power = np.empty(width * colours, np.float32), np.empty(width * colours, np.float32)
    total = 0.0
    for place in range(len(sums)):
        light.fill(0)
        power.fill(0)
        missed = np.float32(0)
        for row in range(place * strip, min(place * strip + strip, height)):
            for index in range(width * colours):
                miss = (seen[row, index] - behind[row, index]) ** 2
                light[index] += seen[row, index]
                power[index] += seen[row, index] ** 2 - miss
                missed += miss
        total += float(missed)
        red = green = blue = powers = np.float32(0)
        for column in range(width):
            if colours == 3:
                red, green, blue = red + light[3 * column], green + light[3 * column + 1], blue + light[3 * column + 2]
                powers += power[3 * column] + power[3 * column + 1] + power[3 * column + 2]
            else:
                red, powers = red + light[column], powers + power[column]
            sums[place, column + 1, 0], sums[place, column + 1, 1] = red, green
            sums[place, column + 1, 2], sums[place, column + 1, 3] = blue, powers
    return total


@compiled
def _changes(
    runs: IntArray, limits: IntArray, sums: FloatArray, heights: FloatArray, factors: FloatArray
) -> FloatArray:
    """What each body adds to the distance: over its pixels, |y - colour|² - |y - background|²."""
    changes = np.zeros(len(limits) - 1)
    for body in range(len(changes)):
        total = 0.0
        for run in range(np.uint64(limits[body]), np.uint64(limits[body + 1])):
            row, start, stop, band = runs[run, 0], runs[run, 1], runs[run, 2], runs[run, 3]
            change = factors[band, 3] * heights[row] * np.float32(np.int32(stop) - np.int32(start))
            change += sums[row, stop, 3] - sums[row, start, 3]
            for channel in range(3):
                change += factors[band, channel] * (sums[row, stop, channel] - sums[row, start, channel])
            total += float(change)
        changes[body] = total
    return changes
