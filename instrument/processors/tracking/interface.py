"""What a tracker is told, and what it answers."""

from typing import NamedTuple, Protocol

import numpy as np

from ...arrays import FloatArray
from ..integral import IntegralImage
from .box import Box


class Sight(NamedTuple):
    """How the camera sees, which makes trackers independent of its units and its rate."""

    black: float
    white: float
    detail_px: float
    """The side of the square that one reading stands for."""

    @property
    def span(self) -> float:
        return self.white - self.black

    def extent(self, box: Box, details: float = 1.8) -> FloatArray:
        """The height and width over which a target shows. Few readings smear it by some `details`."""
        return np.hypot((box.h, box.w), details * self.detail_px)


class Finding(NamedTuple):
    box: Box
    strength: float = 0.8
    """Of the tracker's response, as a share of the usual. Trackers that cannot tell leave it middling."""
    angle: float = 0.0
    """In radians, by which the target has turned since the first frame."""


class Tracker(Protocol):
    def __init__(self, integral: IntegralImage, box: Box, sight: Sight) -> None: ...

    def find(self, integral: IntegralImage, near: Box) -> Finding:
        """The best place close to `near`. It may be asked again about the same picture, near another box."""

    def learn(self, integral: IntegralImage, found: Finding) -> None:
        """One of its findings in this picture was the target."""
