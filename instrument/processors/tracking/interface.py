"""What a tracker is told, and what it answers."""

from typing import NamedTuple, Protocol

import numpy as np

from ...core import FloatArray
from ...files.pictures import viewing_range
from ..integral import IntegralImage
from .box import Box

_SMEAR = 1.8
_RIM = 1.2


class ImageScale(NamedTuple):
    """How the camera sees, which makes trackers independent of its units and its rate."""

    black: float
    white: float
    detail_px: float
    """The side of the square that one reading stands for."""
    pace: float = 1.0
    """The time between pictures, in thirtieths of a second."""

    @classmethod
    def of(cls, integral: IntegralImage, box: Box, detail_px: float, pace: float = 1.0) -> "ImageScale":
        picture = integral.picture()
        black, white = viewing_range(picture)
        # A small, bright target must not be taken for a few hot pixels.
        return cls(black, max(white, float(picture[box.slices(integral.shape)].max())), detail_px, pace)

    @property
    def span(self) -> float:
        return self.white - self.black

    def rate(self, usual: float) -> float:
        """The share to learn from each picture, for a memory as long in seconds as `usual` gives at 30 a second."""
        return float(1 - (1 - usual) ** self.pace)

    def extent(self, box: Box, details: float = _SMEAR) -> FloatArray:
        """The height and width over which a target shows. Few readings smear it by some `details`."""
        return np.hypot((box.h, box.w), details * self.detail_px)

    def with_rim(self, box: Box, details: float = _SMEAR) -> FloatArray:
        """The extent, with at least a little of the surroundings, because a plain target shows only by its outline."""
        return np.maximum(self.extent(box, details), np.multiply((box.h, box.w), _RIM))


class Candidate(NamedTuple):
    box: Box
    strength: float | None = None
    """Of the tracker's response, as a share of the usual, if it can tell."""
    angle: float = 0.0
    """In radians, by which the target has turned since the first frame."""


class Tracker(Protocol):
    def __init__(self, integral: IntegralImage, box: Box, image_scale: ImageScale) -> None: ...

    def find(self, integral: IntegralImage, near: Box) -> Candidate:
        """The best place close to `near`. It may be asked again about the same picture, near another box."""

    def learn(self, integral: IntegralImage, found: Candidate) -> None:
        """One of its findings in this picture was the target."""
