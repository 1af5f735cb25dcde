"""The microcontroller photodiode on a pty: a quick model of the sketch, and the sketch itself in simavr."""

from .model import SerialEmulator
from .simavr import SimavrEmulator

__all__ = ["SerialEmulator", "SimavrEmulator"]
