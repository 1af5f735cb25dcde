"""Follows one object from frame to frame."""

from .box import Box
from .processor import DEFAULT_TRACKER, TRACKERS, Track, Tracking

__all__ = ["DEFAULT_TRACKER", "TRACKERS", "Box", "Track", "Tracking"]
