"""What the likelihoods share."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

from ....core import FloatArray, IntArray
from ..body import BAND_COUNT, BANDS, outlines
from ..cameras import Camera
from ..raster import Rasteriser

Scorer = Callable[[IntArray, IntArray], FloatArray]
"""From a batch of runs and their limits to each body's squared distance."""


class CameraLikelihood(ABC):
    """One camera's likelihood. It compares differences from the background (equations 3 and 4)."""

    def __init__(self, camera: Camera, background: FloatArray, strip: int = 1) -> None:
        """`background` is float32 (height, width, 1 or 3). The body is drawn in strips of `strip` rows."""
        self.camera, self.background = camera, background
        self.colours: FloatArray = np.zeros((BAND_COUNT, background.shape[2]), np.float32)
        """Of each band of the body, as this camera sees it."""
        self._rasteriser = Rasteriser(camera.shape, BANDS, strip)

    @abstractmethod
    def observe(self, observation: Any) -> None:
        """Take the next picture or frame."""

    def distances(self, capsules: FloatArray, progress: float = 1.0, empty: bool = False) -> FloatArray:
        """(n,): each body's squared distance from the observation, or with `empty` from the background.

        `progress` is the share of the annealing that is over.
        """
        score = self._scorer(progress, empty)
        return np.concatenate([score(*batch) for batch in self._rasteriser.batches(outlines(capsules, self.camera))])

    def labels(self, capsules: FloatArray) -> IntArray:
        """The band that each pixel shows of one body, or -1."""
        return self._rasteriser.labels(outlines(capsules, self.camera))

    def fits_background(self) -> bool:
        """Whether most of the observation looks like the background. Shadows and a small change of light may differ."""
        empty, difference = self._patches()
        variety = np.linalg.norm(empty - empty.mean(0), axis=1).mean()
        brightest = np.linalg.norm(empty + difference, axis=1).max()
        return bool(np.quantile(np.linalg.norm(difference, axis=1), 0.65) <= 0.3 * variety + 0.05 * brightest)

    @abstractmethod
    def _patches(self) -> tuple[FloatArray, FloatArray]:
        """The background, and the observation's difference from it, as (patches, values) with little noise."""

    @abstractmethod
    def colour_equations(self, labels: IntArray) -> tuple[FloatArray, FloatArray]:
        """A (bands, bands) and b (bands, colours), such that the colours x with A x = b fit the observation best."""

    @abstractmethod
    def _scorer(self, progress: float, empty: bool) -> Scorer: ...


class PictureView(CameraLikelihood):
    """A likelihood that is given whole pictures, shaped like the background."""

    def observe(self, observation: FloatArray) -> None:
        self._picture = observation

    def _patches(self) -> tuple[FloatArray, FloatArray]:
        empty, seen = (
            cv2.resize(picture, (20, 20), interpolation=cv2.INTER_AREA).reshape(400, -1)
            for picture in (self.background, self._picture)
        )
        return empty, seen - empty

    def colour_equations(self, labels: IntArray) -> tuple[FloatArray, FloatArray]:
        sums = np.zeros(self.colours.shape)
        np.add.at(sums, labels[labels >= 0], self._picture[labels >= 0])
        return np.diag(np.bincount(labels[labels >= 0], minlength=BAND_COUNT).astype(float)), sums
