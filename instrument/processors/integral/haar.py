"""Haar features: weighted sums of a few boxes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ...core import FloatArray, InputError, IntArray, Shape
from .image import IntegralImage, window_shape

_CELLS = {
    "edge-x": [[1, -1]],
    "edge-y": [[1], [-1]],
    "line-x": [[-1, 1, -1]],
    "line-y": [[-1], [1], [-1]],
    "diagonal": [[1, -1], [-1, 1]],
    "centre": [[-1, -1, -1, -1], [-1, 1, 1, -1], [-1, 1, 1, -1], [-1, -1, -1, -1]],
}
HAAR_KINDS = tuple(_CELLS)


class Term(NamedTuple):
    """A box, with its bottom and right not included, and the weight of its sum."""

    top: int
    left: int
    bottom: int
    right: int
    weight: float


def haar_terms(kind: str, top: int, left: int, height: int, width: int) -> list[Term]:
    """The mean of a feature's light cells less the mean of its dark ones, so a flat picture gives exactly 0."""
    if kind not in _CELLS:
        raise InputError(f"There is no Haar feature '{kind}'. Choose from {', '.join(HAAR_KINDS)}.")
    signs = np.array(_CELLS[kind])
    if height < signs.shape[0] or width < signs.shape[1]:
        raise InputError(f"The {kind} feature needs a size of at least {signs.shape[0]}x{signs.shape[1]} pixels.")
    rows = np.rint(np.linspace(0, height, signs.shape[0] + 1)).astype(int) + top
    cols = np.rint(np.linspace(0, width, signs.shape[1] + 1)).astype(int) + left
    areas = np.outer(np.diff(rows), np.diff(cols))
    weights = np.where(signs > 0, 1 / areas[signs > 0].sum(), -1 / areas[signs < 0].sum())
    return [Term(rows[i], cols[j], rows[i + 1], cols[j + 1], weight) for (i, j), weight in np.ndenumerate(weights)]


def haar_map(integral: IntegralImage, kind: str, size: int | Shape) -> FloatArray:
    """(height, width) float32: the feature centred on each pixel, and 0 where it would overhang the picture."""
    height, width = window_shape(size, integral.shape)
    tops, lefts = np.arange(integral.shape[0] - height + 1), np.arange(integral.shape[1] - width + 1)
    result = np.zeros(integral.shape, np.float32)
    result[height // 2 :, width // 2 :][: len(tops), : len(lefts)] = sum(
        term.weight * integral.sums((tops + term.top, tops + term.bottom), (lefts + term.left, lefts + term.right))
        for term in haar_terms(kind, 0, 0, height, width)
    )
    return result


class FeatureBank:
    """Many features of one window, read at many places. Corners that they share are looked up once."""

    def __init__(self, features: Sequence[Sequence[Term]], gain: float = 1.0) -> None:
        owners = np.repeat(np.arange(len(features)), [len(terms) for terms in features])
        top, left, bottom, right, weight = np.array([term for terms in features for term in terms]).T
        corners = np.concatenate([[top, left], [top, right], [bottom, left], [bottom, right]], 1).astype(int)
        self._corners, columns = np.unique(corners, axis=1, return_inverse=True)
        weights = gain * np.concatenate([weight, -weight, -weight, weight])
        self._mix = sparse.csr_array((weights, (np.tile(owners, 4), columns.ravel())))
        self._mix.eliminate_zeros()

    def __call__(self, integral: IntegralImage, places: IntArray) -> FloatArray:
        """(places, features) float32, for windows inside the picture whose first pixels are `places` (k, 2)."""
        strides = np.array([integral.table.shape[1], 1])
        looked_up = integral.table.take(np.add.outer(strides @ self._corners, places @ strides))
        return np.asarray((self._mix @ looked_up).T, np.float32)
