"""Device interfaces, their errors, and playback. Each device family has its own module, imported when used."""

from .errors import (
    BenchError,
    DeviceBusyError,
    DeviceDisconnectedError,
    DeviceError,
    DeviceNotFoundError,
    DeviceTimeoutError,
    LightError,
    MuxcamError,
    SettingsError,
    TriggerError,
)
from .events import Flag, Progress
from .interfaces import (
    Depth,
    Detector,
    DetectorLimits,
    Modulator,
    ModulatorLimits,
    Readings,
    Timing,
    UploadProgress,
    VideoModulator,
)
from .playback import Hooks, Pass, Playback
from .playlist import ALL_OFF, ALL_ON, Placement, Playlist
from .stepped import SteppedDetector, SteppedModulator
from .timing import check_exposure, check_load, exposure_range_s, fastest_timing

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
    "Flag",
    "Hooks",
    "LightError",
    "Modulator",
    "ModulatorLimits",
    "MuxcamError",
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
    "UploadProgress",
    "VideoModulator",
    "check_exposure",
    "check_load",
    "exposure_range_s",
    "fastest_timing",
]
