"""Where the blocks' edges fall on the camera."""

import numpy as np
from numpy.polynomial.polynomial import polyvander2d

from ...calibration.optics import Geometry
from ..core import FloatArray, Sensing

_MOST_SAMPLES = 1000
_SQUARE = np.array([[(0, 0), (0, 1)], [(0, 0), (1, 0)], [(0, 1), (1, 1)], [(1, 0), (1, 1)]])


def block_edges(geometry: Geometry, sensing: Sensing) -> FloatArray:
    """(edges, 2 ends, 2) as x, y on the camera, where the first pixel covers 0 to 1. Only measured blocks have any."""
    corners = np.unique((sensing.positions[:, None, None] + _SQUARE).reshape(-1, 2, 2), axis=0)
    mirrors = sensing.origin + np.minimum(corners * sensing.block, sensing.shape) * sensing.mirrors_per_pixel - 0.5
    # The calibration maps pixels to mirrors, so the way back is fitted.
    pixels = np.argwhere(geometry.field)
    pixels = pixels[:: max(1, len(pixels) // _MOST_SAMPLES)]
    known = geometry.mirrors[:, *pixels.T].T.astype(float)
    middle, spread = known.mean(0), known.std(0)

    def cubics(places: FloatArray) -> FloatArray:
        scaled = (places - middle) / spread
        terms = polyvander2d(scaled[..., 0], scaled[..., 1], [3, 3])
        return np.asarray(terms[..., np.indices((4, 4)).sum(0).ravel() <= 3])

    return np.asarray(cubics(mirrors) @ np.linalg.lstsq(cubics(known), pixels[:, ::-1] + 0.5)[0])
