"""Which pattern each reading belongs to, when the patterns come by video."""

from .follower import Follower
from .markers import Schedule

__all__ = ["Follower", "Schedule"]
