"""Four ways to measure how far a drawn body is from what a camera saw."""

from .base import View
from .block import BlockView
from .compressive import MULTILEVEL, CompressiveView, Projection, measurements_needed
from .full import FullView

__all__ = ["MULTILEVEL", "BlockView", "CompressiveView", "FullView", "Projection", "View", "measurements_needed"]
