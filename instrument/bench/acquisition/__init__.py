"""From patterns and a calibration to frames."""

from .plan import Plan
from .run import Acquisition, Capture

__all__ = ["Acquisition", "Capture", "Plan"]
