"""The white card's frame: where the field is, which pixels are bad, and how much light each one gets."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage

from ..drivers.arrays import BoolArray, FloatArray, IntArray
from .errors import CalibrationError
from .exposure import peak
from .halo import spread

_LIT = 0.15
_TEXTURED = 0.1
_FEWEST_PIXELS = 100


@dataclass(frozen=True, eq=False)
class Flat:
    white: FloatArray
    off: FloatArray
    good: BoolArray
    field: BoolArray
    """The convex hull of the lit pixels."""
    lit: BoolArray
    """Good pixels with enough light to fit to."""
    variance: FloatArray
    """Of one all-on frame."""
    lamp_scatter: float
    """Of the all-on frames' brightness."""

    def inside(self, margin_px: float) -> BoolArray:
        """Lit pixels further than this from the field's rim. The sensor's own edge is no rim."""
        if self.field.all():
            return self.lit
        return np.asarray(self.lit & (_depth_px(self.field) > margin_px))


def measure_flat(on: FloatArray, off: FloatArray, full_scale: float) -> Flat:
    """From several all-on frames and all-off frames."""
    level = off.mean(0)
    white = on.mean(0) - level
    typical = cv2.medianBlur(white, 5)
    least = _LIT * peak(typical)
    bright = typical > least
    hot = (level - cv2.medianBlur(level, 3) > 0.05 * full_scale) | (on.max(0) >= full_scale)
    dead = (white < 0.25 * np.minimum(typical, cv2.medianBlur(white, 3))) & bright
    good = ~hot & ~dead
    lit = good & bright & (white > least)
    if np.count_nonzero(hot & bright) > 0.05 * np.count_nonzero(bright):
        raise CalibrationError("The white card saturates the camera. Keep the light steady while calibrating.")
    top = on[:, lit].max(initial=0)
    if (
        np.count_nonzero((on[:, lit] == top).all(0)) > 0.02 * np.count_nonzero(lit)
        and np.ptp(off[:, lit], axis=0).mean() > 0
    ):
        raise CalibrationError(
            f"The camera clips at {top:g}, below its full scale of {full_scale:g}. Correct full_scale or the bit depth."
        )
    if np.count_nonzero(lit) < _FEWEST_PIXELS:
        raise CalibrationError(
            f"The mirrors light only {np.count_nonzero(lit)} pixels of the camera, and calibration needs "
            f"{_FEWEST_PIXELS}. Fill the view with the white card, and aim the camera at the DMD."
        )
    hull = cv2.convexHull(np.argwhere(lit)[:, ::-1].astype(np.int32))
    field = cv2.fillConvexPoly(np.zeros(white.shape, np.uint8), hull, 1) > 0
    # Each frame is brought to the same brightness first, so that flicker does not count as noise.
    signals = on - level
    lamps = signals.sum((1, 2), np.float64, where=lit) / white[lit].sum(dtype=np.float64)
    signals /= lamps[:, None, None].astype(np.float32)
    signals -= signals.mean(0)
    variance = np.einsum("ijk,ijk->jk", signals, signals) / (len(on) - 1)
    return Flat(white, level, good, field, lit, variance, float(lamps.std()))


def is_textured(flat: Flat) -> bool:
    """Whether the card has detail. A quartile lets dust and single pixels count for little."""
    inside = flat.good & (_depth_px(np.pad(flat.field, 1))[1:-1, 1:-1] > 1 + 0.1 * _radius(flat))
    smooth = _smoothed(flat.white, inside, _radius(flat) / 8)
    return bool(np.quantile(np.abs(flat.white[inside] / smooth[inside] - 1), 0.75) > _TEXTURED)


def pixel_gains(flat: Flat, clean_white: FloatArray, interior: BoolArray, textured: bool) -> FloatArray:
    """Each pixel's reading of white, and past the interior that of the nearest pixels inside.

    The rim is an edge on the mirrors and no fault of the pixels there, so it stays in the picture. So does a textured
    card's shading, which cannot be told from the optics'.
    """
    if textured:
        return np.asarray(flat.good * np.quantile(clean_white[interior], 0.98), np.float32)
    nearest = ndimage.distance_transform_edt(~interior, return_distances=False, return_indices=True)
    gains = np.where(interior, clean_white, _smoothed(clean_white, interior, max(1.0, _radius(flat) / 50))[*nearest])
    # A dim pixel with bright ones all round it lies under dust, and would add mostly noise.
    shaded = ndimage.binary_fill_holes(interior) & ~interior
    return np.asarray(gains * (flat.good & ~shaded), np.float32)


def sample_pixels(where: BoolArray, most: int) -> tuple[IntArray, IntArray]:
    """The rows and the columns of an even, repeatable choice."""
    rows, cols = np.divmod(np.random.default_rng(0).permutation(np.flatnonzero(where))[:most], where.shape[1])
    return rows, cols


def _depth_px(inside: BoolArray) -> FloatArray:
    return np.asarray(cv2.distanceTransform(inside.astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE))


def _radius(flat: Flat) -> float:
    return float(np.sqrt(np.count_nonzero(flat.field) / np.pi))


def _smoothed(values: FloatArray, where: BoolArray, sigma_px: float) -> FloatArray:
    total, weight = (spread(image.astype(np.float32), sigma_px) for image in (values * where, where))
    return np.asarray(total / np.maximum(weight, 1e-6))
