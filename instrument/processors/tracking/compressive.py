"""Fast Compressive Tracking (Zhang, Zhang and Yang, 2014) with its parameters, from the integral image alone."""

import numpy as np

from ...core import FloatArray, Shape
from ..integral import IntegralImage
from ..integral.haar import FeatureBank, Term
from .box import Box
from .interface import Candidate, ImageScale
from .places import SearchArea, ring

_FEATURES = 100
_SEARCHES = ((25, 4), (10, 1))
"""The radius and step of the coarse search, and of the fine one."""
_POSITIVE_RADIUS = 4
_NEGATIVE_RADII = (8, 30)
_NEGATIVES = 50
_LEARNING_RATE = 0.15
_LEAST_VARIANCE = 1e-8


class FastCompressive:
    """Sparse random sums of boxes, and a naive Bayes classifier on them that is updated at every frame."""

    def __init__(self, integral: IntegralImage, box: Box, image_scale: ImageScale) -> None:
        self._window = SearchArea(box, image_scale, integral.shape)
        self._memory = 1 - image_scale.rate(_LEARNING_RATE)
        self._random = np.random.default_rng(0)
        features = [_random_feature(self._window.size, self._random) for _ in range(_FEATURES)]
        self._features = FeatureBank(features, 1 / image_scale.span)
        self._means, self._variances = self._observe(integral, box)

    def find(self, integral: IntegralImage, near: Box) -> Candidate:
        place = self._window.place(near)
        for radius, step in _SEARCHES:
            places = self._window.around(place, ring(0, radius, step))
            misfits = (self._features(integral, places)[:, None] - self._means) ** 2 / self._variances
            place = places[(misfits[:, 1] - misfits[:, 0]).sum(1).argmax()]
        return Candidate(self._window.box(place))

    def learn(self, integral: IntegralImage, found: Candidate) -> None:
        means, variances = self._observe(integral, found.box)
        variances += self._memory * (self._means - means) ** 2
        self._variances = self._memory * self._variances + (1 - self._memory) * variances
        self._means = self._memory * self._means + (1 - self._memory) * means

    def _observe(self, integral: IntegralImage, box: Box) -> tuple[FloatArray, FloatArray]:
        """The features' means and variances on the target and off it, each (2, features)."""
        place = self._window.place(box)
        on = self._window.around(place, ring(0, _POSITIVE_RADIUS))
        off = self._random.permutation(self._window.around(place, ring(*_NEGATIVE_RADII)))[:_NEGATIVES]
        # A window that fills the picture has nowhere else to be.
        samples = [self._features(integral, places) for places in (on, off if len(off) else on)]
        return np.array([s.mean(0) for s in samples]), np.array([s.var(0) for s in samples]) + _LEAST_VARIANCE


def _random_feature(size: Shape, random: np.random.Generator) -> list[Term]:
    """Two to four boxes with random signs, each from a tenth to three quarters of the window's sides."""
    terms = []
    for _ in range(random.integers(2, 5)):
        height, width = (int(random.integers(max(1, side // 10), 3 * side // 4 + 1)) for side in size)
        top, left = int(random.integers(size[0] - height + 1)), int(random.integers(size[1] - width + 1))
        terms.append(Term(top, left, top + height, left + width, random.choice((-1, 1)) / (size[0] * size[1])))
    return terms
