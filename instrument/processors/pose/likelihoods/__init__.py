"""Four ways to measure how far a drawn body is from what a camera saw."""

from .base import CameraLikelihood
from .block import BlockView
from .compressive import MULTILEVEL, CompressiveView, Projection, measurements_needed
from .full import FullView

__all__ = [
    "MULTILEVEL",
    "BlockView",
    "CameraLikelihood",
    "CompressiveView",
    "FullView",
    "Projection",
    "measurements_needed",
]
