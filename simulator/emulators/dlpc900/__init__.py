"""A DLPC900 behind hidapi."""

from .usb import Dlpc900Emulator
from .video import Dlpc900VideoEmulator

__all__ = ["Dlpc900Emulator", "Dlpc900VideoEmulator"]
