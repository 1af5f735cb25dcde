"""A bench: its file, its devices, and what can be done on them."""

from .acquisition.video import Video
from .bench import Bench

__all__ = ["Bench", "Video"]
