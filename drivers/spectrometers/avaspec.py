"""Avantes' shared library: its structures, its argument types, and its return codes."""

import ctypes
import sys
from ctypes import POINTER, c_bool, c_char, c_double, c_float, c_int16, c_int32, c_uint8, c_uint16, c_uint32
from pathlib import Path

from ..errors import DeviceBusyError, DeviceDisconnectedError, DeviceError, DeviceNotFoundError, SettingsError
from ..events import trace

MOST_PIXELS = 4096
Spectrum = c_double * MOST_PIXELS
Callback = ctypes.CFUNCTYPE(None, POINTER(c_int32), POINTER(c_int32))


class Identity(ctypes.Structure):
    _pack_ = 1
    _fields_ = (("serial", c_char * 10), ("name", c_char * 64), ("status", c_uint8))


class Measurement(ctypes.Structure):
    """What is left at zero is off, or for the trigger: software, the external input, and an edge."""

    _pack_ = 1
    _fields_ = (
        ("first_pixel", c_uint16),
        ("last_pixel", c_uint16),
        ("exposure_ms", c_float),
        ("delay_cycles", c_uint32),
        ("averages", c_uint32),
        ("dark_and_smoothing", c_uint8 * 5),
        ("detects_saturation", c_uint8),
        ("trigger_mode", c_uint8),
        ("trigger_source_and_type", c_uint8 * 2),
        ("strobe_laser_and_storage", c_uint8 * 16),
    )


_ARGUMENTS: dict[str, list[type]] = {
    "AVS_Init": [c_int16],
    "AVS_GetList": [c_uint32, POINTER(c_uint32), POINTER(Identity)],
    "AVS_Activate": [POINTER(Identity)],
    "AVS_UseHighResAdc": [c_int32, c_bool],
    "AVS_GetNumPixels": [c_int32, POINTER(c_uint16)],
    "AVS_GetLambda": [c_int32, Spectrum],
    "AVS_PrepareMeasure": [c_int32, POINTER(Measurement)],
    "AVS_MeasureCallback": [c_int32, Callback, c_int16],
    "AVS_GetScopeData": [c_int32, POINTER(c_uint32), Spectrum],
    "AVS_GetSaturatedPixels": [c_int32, c_uint8 * MOST_PIXELS],
    "AVS_StopMeasure": [c_int32],
    "AVS_Deactivate": [c_int32],
    "AVS_Done": [],
}
UNSUPPORTED, BAD_EXPOSURE = -2, -11
_FAILURES: dict[int, tuple[type[DeviceError] | type[SettingsError], str]] = {
    UNSUPPORTED: (SettingsError, "This spectrometer cannot take one spectrum for each trigger. Set triggered = false."),
    -3: (DeviceDisconnectedError, "The spectrometer does not answer. Check its cable, and open the bench again."),
    -5: (DeviceBusyError, "The spectrometer is still measuring. Unplug it and plug it in again."),
    BAD_EXPOSURE: (SettingsError, "The spectrometer cannot take that exposure."),
    -24: (DeviceNotFoundError, "The spectrometer's USB port cannot be opened. On Linux, add Avantes' udev rule."),
}


class Library:
    def __init__(self, path: Path | None) -> None:
        name = str(path or ("avaspecx64.dll" if sys.platform == "win32" else "libavs.so"))
        try:
            self._library = ctypes.CDLL(name)
            for function, arguments in _ARGUMENTS.items():
                getattr(self._library, function).argtypes = arguments
        except (OSError, AttributeError) as error:
            raise DeviceNotFoundError(
                f"Avantes' library could not be loaded from {name}: {error}. Install the AvaSpec library, and set "
                "`library` in [detector] to the full path of its 64-bit file."
            ) from None

    def attempt(self, name: str, *arguments: object) -> int:
        """The result, which is negative for a failure."""
        code = int(getattr(self._library, name)(*arguments))
        trace("%s%s: %d", name, [each for each in arguments if isinstance(each, int)], code)
        return code

    def call(self, name: str, *arguments: object) -> int:
        return checked(name, self.attempt(name, *arguments))


def checked(name: str, code: int) -> int:
    if code < 0:
        kind, text = _FAILURES.get(code, (DeviceError, "The spectrometer failed. Unplug it and plug it in again."))
        raise kind(f"{text} ({name} gave {code}.)")
    return code
