"""Which mirror each pixel looks at, from the phase of four-step fringes. It assumes only that the map is smooth."""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial import legendre
from scipy import ndimage

from ..drivers.arrays import BoolArray, ByteArray, FloatArray, Shape
from .errors import CalibrationError
from .flat import Flat, sample_pixels
from .optics import Geometry

_STEPS = np.arange(4) * np.pi / 2
_MOST_SAMPLES = 40_000
_DEGREES = range(2, 10)


@dataclass(frozen=True)
class Fringes:
    """Eight exposures: four steps along the rows, and four along the columns."""

    shape: Shape
    periods: tuple[float, float]

    @classmethod
    def coarse(cls, shape: Shape) -> "Fringes":
        """Longer than the DMD, so that the phase does not wrap."""
        return cls(shape, (1.25 * shape[0], 1.25 * shape[1]))

    @classmethod
    def middle(cls, shape: Shape) -> "Fringes":
        return cls(shape, (max(shape[0] / 7, 128), max(shape[1] / 7, 128)))

    @classmethod
    def fine(cls, shape: Shape, mirrors_per_pixel: float) -> "Fringes":
        return cls(shape, (max(32, 6 * mirrors_per_pixel),) * 2)

    def images(self) -> list[ByteArray]:
        axes = np.ogrid[: self.shape[0], : self.shape[1]]
        waves = (
            np.cos(2 * np.pi * axis / p - step) for axis, p in zip(axes, self.periods, strict=True) for step in _STEPS
        )
        return [np.rint(127.5 + 127.5 * wave).astype(np.uint8) for wave in waves]

    def positions(self, frames: FloatArray, near: FloatArray) -> FloatArray:
        """(2, height, width): the mirrors, within half a period of `near`, whose phase the frames show."""
        steps = frames.reshape(2, 4, *frames.shape[1:])
        periods = np.array(self.periods, np.float32)[:, None, None]
        found = np.arctan2(steps[:, 1] - steps[:, 3], steps[:, 0] - steps[:, 2]) * periods / (2 * np.pi)
        return np.asarray(found + periods * np.rint((near - found) / periods))

    def steadied(self, frames: FloatArray, white: FloatArray, mirrors: FloatArray, where: BoolArray) -> FloatArray:
        """The frames, each divided by the lamp's brightness while it was taken."""
        lamps, pixels = [], sample_pixels(where, 4 * _MOST_SAMPLES)
        for steps, axis, period in zip(frames.reshape(2, 4, *white.shape), mirrors, self.periods, strict=True):
            phase = 2 * np.pi * axis[pixels] / period
            design = white[*pixels, None] * np.stack([np.ones_like(phase), np.cos(phase), np.sin(phase)], 1)
            lamps.append(np.linalg.lstsq(design, steps[:, *pixels].T)[0][0])
        return np.asarray(frames / np.concatenate(lamps, dtype=np.float32)[:, None, None])


def rough_geometry(frames: FloatArray, flat: Flat, shape: Shape) -> Geometry:
    """From the coarse fringes' frames and then the middle ones', less the all-off level."""
    centre = np.array(shape, np.float32)[:, None, None] / 2
    middle = Fringes.middle(shape)
    found = middle.positions(frames[8:], Fringes.coarse(shape).positions(frames[:8], centre))
    geometry, scatter = _fit(found, flat, flat.inside(1), range(3, 4))
    if scatter > min(middle.periods) / 16 or not geometry.mirrors_per_pixel > 0.02:
        raise CalibrationError(
            "The camera does not see a picture of the mirrors: the fringes fit no smooth map. Focus the camera on the "
            "DMD, and keep the card and the lamp still."
        )
    return geometry


def fine_geometry(
    frames: FloatArray, fringes: Fringes, flat: Flat, rough: Geometry, interior: BoolArray
) -> tuple[Geometry, float]:
    """The map, and how far single pixels scatter about it, in mirrors."""
    found = fringes.positions(fringes.steadied(frames, flat.white, rough.mirrors, interior), rough.mirrors)
    geometry, scatter = _fit(found, flat, interior, _DEGREES, slopes(flat.white, rough) / np.maximum(flat.white, 1e-9))
    if scatter > fringes.periods[0] / 10:
        raise CalibrationError("Fine fringes do not show on the camera. Focus it on the DMD, and keep the rig still.")
    return geometry, scatter


def slopes(frame: FloatArray, geometry: Geometry) -> FloatArray:
    """(2, height, width): a frame's gradient along the mirrors' rows and columns."""
    return np.tensordot(np.linalg.inv(geometry.jacobian).T.astype(frame.dtype), np.gradient(frame), 1)


def _fit(
    found: FloatArray, flat: Flat, where: BoolArray, degrees: range, pulls: FloatArray | None = None
) -> tuple[Geometry, float]:
    """A robust polynomial for each axis, of the degree that the data support.

    Uneven light within a pixel's footprint pulls its phase towards the bright side, by a multiple of `pulls`.
    """
    pixels = sample_pixels(where, _MOST_SAMPLES)
    inside = np.argwhere(flat.field)
    ends = np.stack([inside.min(0), inside.max(0)], 1)
    axes = [
        (2 * np.arange(size) - low - high) / (high - low) for size, (low, high) in zip(where.shape, ends, strict=True)
    ]
    top = max(degree for degree in degrees if degree == degrees[0] or 10 * (degree + 1) ** 2 < len(pixels[0]))
    powers = np.array([(i, total - i) for total in range(top + 1) for i in range(total + 1)])
    down, across = (legendre.legvander(axis, top)[:, power] for axis, power in zip(axes, powers.T, strict=True))
    terms = down[pixels[0]] * across[pixels[1]]
    precision = np.sqrt(flat.white[*pixels] / np.median(flat.white[*pixels]))
    maps, scatters = [], []
    for axis in range(2):
        extra = np.zeros((len(terms), 0)) if pulls is None else pulls[axis][*pixels][:, None]
        sizes = [extra.shape[1] + (d + 1) * (d + 2) // 2 for d in degrees if d <= top]
        weights, scatter = _robust(
            np.hstack([extra, terms]) * precision[:, None], found[axis][*pixels] * precision, sizes
        )
        weights = weights[extra.shape[1] :]
        maps.append((down[:, : len(weights)] * weights) @ across[:, : len(weights)].T)
        scatters.append(scatter)
    return Geometry(_continued(np.array(maps, np.float32), flat.field), flat.field), float(np.linalg.norm(scatters))


def _robust(design: FloatArray, values: FloatArray, sizes: list[int]) -> tuple[FloatArray, float]:
    """Least squares on the leading columns, without outliers; the Bayesian information criterion says how many."""
    keep = np.ones(len(values), bool)
    for _ in range(4):
        gram, target = design[keep].T @ design[keep], design[keep].T @ values[keep]
        fits = [np.linalg.lstsq(gram[:size, :size], target[:size])[0] for size in sizes]
        errors = [values - design[:, : len(fit)] @ fit for fit in fits]
        count = np.count_nonzero(keep)
        costs = [
            count * np.log(np.mean(e[keep] ** 2) + 1e-12) + n * np.log(count)
            for e, n in zip(errors, sizes, strict=True)
        ]
        best = int(np.argmin(costs))
        scatter = 1.4826 * float(np.median(np.abs(errors[best])))
        keep = np.abs(errors[best]) <= 3.5 * scatter + 1e-6
    return fits[best], scatter


def _continued(mirrors: FloatArray, field: BoolArray) -> FloatArray:
    """Past the field a polynomial runs wild, so there the map goes straight on from its edge."""
    trusted = ndimage.binary_dilation(field, iterations=2)
    nearest = ndimage.distance_transform_edt(~trusted, return_distances=False, return_indices=True)
    beyond = np.indices(field.shape, np.float32) - nearest.astype(np.float32)
    onwards = np.tensordot(Geometry(mirrors, field).jacobian.astype(np.float32), beyond, 1)
    return np.asarray(mirrors[:, *nearest] + onwards, np.float32)
