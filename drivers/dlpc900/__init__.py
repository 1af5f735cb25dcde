"""Texas Instruments' DLPC900 controller, as in the LightCrafter 6500 and 9000."""

from .driver import Dlpc900
from .video import Dlpc900Video

__all__ = ["Dlpc900", "Dlpc900Video"]
