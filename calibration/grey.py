"""The light at each mirror value, and whether the detector is linear."""

from dataclasses import dataclass

import numpy as np

from ..drivers.arrays import BoolArray, ByteArray, FloatArray, IntArray, Shape
from .optics import Geometry

# Every bit plane, both sides of the steps where many planes change, and an even spread.
LEVELS = np.array(
    [
        [1, 2, 4, 8, 16, 23, 32, 42],
        [53, 63, 64, 77, 86, 99, 108, 117],
        [127, 128, 139, 150, 161, 170, 181, 191],
        [192, 205, 214, 223, 232, 241, 248, 252],
    ]
).ravel()
_BANDS = 8
_STRIPES = 256


def fit_grey_response(levels: FloatArray, measured: FloatArray, noise: float) -> FloatArray:
    """All 256 values, as a Gaussian process: a smooth curve plus an error in the weight of each bit plane."""
    share = np.arange(256) / 255
    bits = np.arange(256)[:, None] >> np.arange(8) & 1
    apart = np.subtract.outer(share, share) ** 2
    known = np.append(levels, [0, 255]).astype(int)
    deviation = np.append(measured, [0, 1]) - share[known]
    scatter = np.append(np.full(len(levels), noise**2 + 1e-9), [1e-12, 1e-12])
    size = np.abs(deviation).max() + noise

    def covariance(planes: float, ripple: float) -> FloatArray:
        curves = size**2 * (4 * np.exp(-apart / 0.5) + ripple**2 * np.exp(-apart / 0.01))
        return np.asarray(curves + planes**2 * bits @ bits.T)

    def misfit(prior: FloatArray) -> float:
        total = prior[np.ix_(known, known)] + np.diag(scatter)
        return float(deviation @ np.linalg.solve(total, deviation) + np.linalg.slogdet(total)[1])

    prior = min((covariance(p, r) for p in (1e-4, 1e-3, 1e-2) for r in (0.003, 0.03, 0.3)), key=misfit)
    table = share + prior[:, known] @ np.linalg.solve(prior[np.ix_(known, known)] + np.diag(scatter), deviation)
    table[[0, -1]] = 0, 1
    return np.asarray(table)


@dataclass(frozen=True, eq=False)
class GreyStripes:
    """Shows a different grey in each band of the field, with one band fully on.

    That band gives the lamp's brightness in the very same exposure. Frames of each band alone say where its light
    goes, so neither flicker nor blur nor halo enters the result.
    """

    of_column: IntArray
    """(DMD columns,): each column's band."""
    of_pixel: IntArray
    """The band of each pixel in `where`."""
    where: BoolArray
    shape: Shape

    @classmethod
    def across(cls, geometry: Geometry, where: BoolArray, shape: Shape) -> "GreyStripes":
        columns = geometry.mirrors[1][where]
        edges = np.quantile(columns, np.arange(1, _BANDS) / _BANDS)
        return cls(np.searchsorted(edges, np.arange(shape[1])), np.searchsorted(edges, columns), where, shape)

    @property
    def _shown(self) -> FloatArray:
        """(exposures, bands). Half-on stripes fill the spare places; a linear camera reads them as exactly one half."""
        values = np.append(LEVELS, [_STRIPES] * 3).reshape(_BANDS - 1, -1).T
        return np.array([np.insert(row, 1 + place, 255) for place, row in enumerate(values)])

    def images(self) -> list[ByteArray]:
        alone = [np.where(self.of_column == band, 255, 0)[None] for band in range(_BANDS)]
        stripes = 255 * (np.arange(self.shape[0])[:, None] % 2)
        greys = [np.where(row[self.of_column] == _STRIPES, stripes, row[self.of_column]) for row in self._shown]
        return [image.astype(np.uint8) for image in alone + greys]

    def measure(self, frames: FloatArray, white: FloatArray, pixel_noise: float) -> tuple[FloatArray, float]:
        """The grey response, and the camera's departure from linear at half light. Frames are less all-off."""
        sums = np.array([np.bincount(self.of_pixel, frame[self.where], _BANDS) for frame in (*frames, white)])
        amounts = np.linalg.solve(sums[:_BANDS].T, sums[_BANDS:].T).T
        passed, shown = amounts[:-1] / amounts[-1], self._shown
        passed /= passed[shown == 255][:, None]
        noise = 1.5 * pixel_noise / np.sqrt(len(self.of_pixel) / _BANDS)
        table = fit_grey_response(shown[shown < 255], passed[shown < 255], max(noise, 2e-4))
        return table, float(passed[shown == _STRIPES].mean() - 0.5)
