"""A DLPC900 behind hidapi."""

from .usb import Dlpc900Emulator

__all__ = ["Dlpc900Emulator"]
