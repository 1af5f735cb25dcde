"""Device interfaces, their errors, and playback. Each device family has its own module, imported when used."""

from .errors import (
    BenchError,
    DeviceBusyError,
    DeviceDisconnectedError,
    DeviceError,
    DeviceNotFoundError,
    DeviceTimeoutError,
    LightError,
    SettingsError,
    TriggerError,
)
from .interfaces import Depth, Detector, DetectorLimits, Modulator, ModulatorLimits, Progress, Readings, Timing
from .playback import Hooks, Pass, Playback
from .playlist import ALL_OFF, ALL_ON, Placement, Playlist
from .stepped import SteppedDetector, SteppedModulator
from .sync import Fault
from .timing import exposure_range_s, fastest_timing

__all__ = [
    "ALL_OFF",
    "ALL_ON",
    "BenchError",
    "Depth",
    "Detector",
    "DetectorLimits",
    "DeviceBusyError",
    "DeviceDisconnectedError",
    "DeviceError",
    "DeviceNotFoundError",
    "DeviceTimeoutError",
    "Fault",
    "Hooks",
    "LightError",
    "Modulator",
    "ModulatorLimits",
    "Pass",
    "Placement",
    "Playback",
    "Playlist",
    "Progress",
    "Readings",
    "SettingsError",
    "SteppedDetector",
    "SteppedModulator",
    "Timing",
    "TriggerError",
    "exposure_range_s",
    "fastest_timing",
]
