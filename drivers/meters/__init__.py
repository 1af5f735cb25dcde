"""A photodiode on a bench multimeter, through VISA."""

from .keithley import Keithley
from .truevolt import Truevolt

__all__ = ["Keithley", "Truevolt"]
