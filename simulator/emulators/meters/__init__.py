"""Bench multimeters, as SCPI servers on 127.0.0.1."""

from .keithley import KeithleyEmulator
from .truevolt import TruevoltEmulator

__all__ = ["KeithleyEmulator", "TruevoltEmulator"]
