"""Struck (Hare, Saffari and Torr, 2011) with its Haar features and settings, from the integral image alone."""

from itertools import product

import numpy as np

from ...core import IntArray
from ..integral import HAAR_KINDS, IntegralImage
from ..integral.haar import FeatureBank, haar_terms
from .box import SMALLEST_SIDE, Box
from .interface import Candidate, ImageScale
from .places import SearchArea, ring
from .svm import StructuredSvm

_SEARCH_RADIUS = 30
_CENTRES = (0.2, 0.4, 0.6, 0.8)
_SIZES = (0.2, 0.4)
_REFINED = 4


def _polar_grid() -> IntArray:
    """The target, and 16 angles at each of 5 radii out to twice the search radius. Alternate rings are staggered."""
    rings, spokes = np.mgrid[1:6, :16].reshape(2, -1)
    points = 2 * _SEARCH_RADIUS * rings / 5 * np.exp(2j * np.pi * (spokes + rings % 2 / 2) / 16)
    return np.asarray(np.rint(np.vstack([[0, 0], np.column_stack([points.imag, points.real])])), int)


_TRAINING_SHIFTS = _polar_grid()


class Struck:
    def __init__(self, integral: IntegralImage, box: Box, image_scale: ImageScale) -> None:
        self._window = SearchArea(box, image_scale, integral.shape)
        features = []
        for down, across, share, kind in product(_CENTRES, _CENTRES, _SIZES, HAAR_KINDS):
            (top, height), (left, width) = map(_span, (down, across), (share, share), self._window.size)
            features.append(haar_terms(kind, top, left, height, width))
        self._features = FeatureBank(features, 1 / image_scale.span)
        self._svm = StructuredSvm(len(features))
        self.learn(integral, Candidate(box))

    def find(self, integral: IntegralImage, near: Box) -> Candidate:
        # Every other pixel, then all those next to the best few: a quarter of the work of trying them all.
        places = self._window.around(self._window.place(near), ring(0, _SEARCH_RADIUS, 2))
        best = places[np.argsort(-self._svm.scores(self._features(integral, places)), kind="stable")[:_REFINED]]
        places = np.concatenate([self._window.around(place, ring(0, 2)) for place in best])
        return Candidate(self._window.box(places[self._svm.scores(self._features(integral, places)).argmax()]))

    def learn(self, integral: IntegralImage, found: Candidate) -> None:
        place = self._window.place(found.box)
        places = self._window.around(place, _TRAINING_SHIFTS)
        shared = (self._window.size - np.abs(places - place)).clip(0).prod(1)
        self._svm.learn(self._features(integral, places), 1 - shared / (2 * np.prod(self._window.size) - shared))


def _span(centre: float, share: float, length: int) -> tuple[int, int]:
    """The start and size of a feature along one side of the window."""
    size = max(round(share * length), SMALLEST_SIDE)
    return min(max(round(centre * length - size / 2), 0), length - size), size
