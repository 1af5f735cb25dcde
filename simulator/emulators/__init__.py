"""Stand-ins for real devices, which take the drivers' own bytes and calls, and drive the simulated physics.

They refuse what the device would refuse, and share no encoder or parser with the drivers. Some need Linux.
"""

from .base import Emulator, ProtocolViolation, Unavailable
from .bench import EmulatedBench, emulate, matching_settings

__all__ = ["EmulatedBench", "Emulator", "ProtocolViolation", "Unavailable", "emulate", "matching_settings"]
