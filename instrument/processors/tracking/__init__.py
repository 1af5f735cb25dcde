"""Follows one object from frame to frame."""

from .box import Box
from .processor import Track, Tracking
from .supervisor import DEFAULT_TRACKER, TRACKERS

__all__ = ["DEFAULT_TRACKER", "TRACKERS", "Box", "Track", "Tracking"]
