"""Streaming processors for integral images and box filters."""

import warnings

import numpy as np

from ...core import FloatArray, Frame, Processor, Shape, assessed, completed, corrected
from ..reconstruction import Reconstruction
from .dual import Dual, has_dual
from .haar import haar_map
from .image import IntegralImage

_REFIT_FACTOR = 2.0


class IntegralImages(Processor[Frame, IntegralImage]):
    """The integral image of the luminance, by one linear step. Any patterns will do; `refine` suits it best.

    The step is fitted at the first frame, and again when the settings change or the noise doubles or halves.
    """

    def __init__(self) -> None:
        self._dual: Dual | None = None
        self._noise = 0.0
        self._linear = Reconstruction("linear")

    def process(self, frame: Frame) -> IntegralImage:
        """The integral image of one frame."""
        frame = corrected(frame).grey()
        if not (frame.good and has_dual(frame.sensing)):
            return IntegralImage.of(self._linear.process(frame))
        frame = completed(frame)
        return IntegralImage(self._fitted(frame)(frame.readings))

    def _fitted(self, frame: Frame) -> Dual:
        variance = frame.uncertainty()
        # Noise against the readings' own power, so that their units do not matter.
        power = float(np.vdot(frame.readings, frame.readings)) or np.inf
        noise = float(variance.sum()) / power
        stale = not self._noise / _REFIT_FACTOR <= noise <= self._noise * _REFIT_FACTOR
        if self._dual is None or self._dual.sensing != frame.sensing or stale:
            self._noise = noise
            self._dual = Dual(frame.sensing, variance.mean(0, dtype=np.float64) * variance.size / power)
        return self._dual


class BoxFilter(Processor[Frame, FloatArray]):
    """The mean over a box around each pixel, or a Haar feature, float32 (height, width). Both may be changed."""

    def __init__(self, size: int | Shape = 7, kind: str = "mean") -> None:
        self.size, self.kind = size, kind
        self._integrals = IntegralImages()

    def process(self, frame: Frame) -> FloatArray:
        """The filtered picture of one frame, float32 (height, width)."""
        integral = self._integrals.process(frame)
        return integral.box_filter(self.size) if self.kind == "mean" else haar_map(integral, self.kind, self.size)


def integral_image(frame: Frame) -> IntegralImage:
    """Of one frame; see `IntegralImages`. A flagged frame also gives a warning."""
    if not (frame := assessed(frame)).good:
        warnings.warn(f"Frame {frame.index} is flagged ({frame.flags.describe()}), so some sums are NaN.", stacklevel=2)
    return IntegralImages().process(frame)
