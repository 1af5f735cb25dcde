"""What the correlation tracker sees of a patch: local contrast and edge directions, whatever the units or lighting."""

from functools import cache

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from ...core import FloatArray

CELLS = 32
"""Along each side of the search window. A patch has two samples to a cell."""
_DIRECTIONS = 8
_CONTRAST_CELLS = 3.0
_EDGE_CELLS = 1.5
_EDGE_WEIGHT = 1.5
# Faint parts of a patch are not stretched to full contrast, because they are mostly noise.
_FAINT_SHARE = 0.3

_ANGLES = np.arange(_DIRECTIONS) * 2 * np.pi / _DIRECTIONS
_UNIT_VECTORS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)]).astype(np.float32)
_TAPER = np.sqrt(np.outer(*[np.hanning(CELLS + 2)[1:-1]] * 2)).astype(np.float32)


def features(patch: FloatArray) -> FloatArray:
    """(channels, CELLS, CELLS), fading to 0 at the rim, of a float32 patch twice that size."""
    grey = _halved(patch)
    contrast = grey - _smoothed(grey, _CONTRAST_CELLS)
    slopes = np.stack([cv2.Sobel(patch, -1, 1, 0), cv2.Sobel(patch, -1, 0, 1)]).reshape(2, -1)
    # Each slope is shared between the two directions nearest to it.
    edges = np.maximum(_UNIT_VECTORS @ slopes - _UNIT_VECTORS[1, 0] * np.linalg.norm(slopes, axis=0), 0)
    edges = _halved(edges.reshape(-1, 2 * CELLS)).reshape(-1, CELLS, CELLS)
    channels = np.concatenate(
        [_normalised(contrast[None], _CONTRAST_CELLS), _EDGE_WEIGHT * _normalised(edges, _EDGE_CELLS)]
    )
    return np.asarray((channels - channels.mean((1, 2), keepdims=True)) * _TAPER)


def _halved(picture: FloatArray) -> FloatArray:
    return np.asarray(cv2.resize(picture, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))


def _normalised(channels: FloatArray, sigma: float) -> FloatArray:
    energy = _smoothed((channels**2).sum(0), sigma)
    return np.asarray(channels / np.sqrt(energy + _FAINT_SHARE * energy.mean() + 1e-8))


def _smoothed(picture: FloatArray, sigma: float) -> FloatArray:
    return np.asarray(_smoothing(sigma) @ picture @ _smoothing(sigma).T)


@cache
def _smoothing(sigma: float) -> FloatArray:
    """At this size, two matrix products are quicker than a filter."""
    return np.asarray(gaussian_filter1d(np.eye(CELLS, dtype=np.float32), sigma, axis=0))
