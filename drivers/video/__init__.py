"""Which pattern each reading belongs to, when the patterns come by video."""

from .follower import Follower
from .markers import VideoCycle

__all__ = ["Follower", "VideoCycle"]
