"""Follows objects from frame to frame: from given boxes, or whatever moves."""

from .box import Box
from .detection import Detection
from .processor import Objects, SeveralTracking, Track, Tracking
from .supervisor import DEFAULT_TRACKER, TRACKERS

__all__ = ["DEFAULT_TRACKER", "TRACKERS", "Box", "Detection", "Objects", "SeveralTracking", "Track", "Tracking"]
