"""ViALUX's shared library: finding it, its argument types, and its return codes."""

import ctypes
import sys
from ctypes import POINTER, c_int32, c_uint32, c_void_p
from pathlib import Path

from ..errors import DeviceBusyError, DeviceDisconnectedError, DeviceError, DeviceNotFoundError, SettingsError
from ..events import suppressed, trace

# The Windows and the Linux file of each version.
_FILES = {
    "5.1": ("alp51.dll", "libalp51.so"),
    "5.0": ("alp50.dll", "libalp50.so"),
    "4.4": ("Alp44.dll", "libalp44.so"),
    "4.3": ("alp4395.dll", "libalp43.so"),
    "4.2": ("alpV42.dll", "libalp42.so"),
    "4.1": ("alpD41.dll", "libalp41.so"),
}
# The header's `long` has 32 bits on every system, which c_long does not.
_ID, _INT = c_uint32, c_int32
_ARGUMENTS: dict[str, list[type]] = {
    "AlpDevAlloc": [_INT, _INT, POINTER(_ID)],
    "AlpDevControl": [_ID, _INT, _INT],
    "AlpDevInquire": [_ID, _INT, POINTER(_INT)],
    "AlpDevHalt": [_ID],
    "AlpDevFree": [_ID],
    "AlpSeqAlloc": [_ID, _INT, _INT, POINTER(_ID)],
    "AlpSeqControl": [_ID, _ID, _INT, _INT],
    "AlpSeqTiming": [_ID, _ID, _INT, _INT, _INT, _INT, _INT],
    "AlpSeqInquire": [_ID, _ID, _INT, POINTER(_INT)],
    "AlpSeqPut": [_ID, _ID, _INT, _INT, c_void_p],
    "AlpSeqFree": [_ID, _ID],
    "AlpProjControl": [_ID, _INT, _INT],
    "AlpProjStart": [_ID, _ID],
    "AlpProjStartCont": [_ID, _ID],
}
_REPLUG = "Check its power and its USB cable, and open the bench again."
_FAILURES: dict[int, tuple[type[DeviceError] | type[SettingsError], str]] = {
    1001: (
        DeviceNotFoundError,
        "No ALP is ready. Check its power and its USB cable, and that the library is of its version. After a "
        "program has crashed, unplug the USB cable and plug it in again.",
    ),
    1004: (DeviceBusyError, "Another program is using the ALP. Close it."),
    1005: (SettingsError, "The ALP cannot do what was asked."),
    1007: (SettingsError, "The ALP's memory is full. Use fewer patterns."),
    1010: (DeviceError, f"The ALP failed to start. {_REPLUG}"),
    1011: (DeviceDisconnectedError, f"The ALP has stopped answering. {_REPLUG}"),
    1012: (DeviceDisconnectedError, f"The ALP is no longer on USB. {_REPLUG}"),
    1018: (DeviceError, "The ALP's DMD did not wake. Check its flex cable, and switch it off and on again."),
    1019: (DeviceError, "The ALP's drivers are too old. Update them, and switch it off and on again."),
}


class Library:
    def __init__(self, path: Path | None, version: str | None) -> None:
        if version is not None and version not in _FILES:
            raise SettingsError(f"There is no ALP version {version}. The choices are: {', '.join(_FILES)}.")
        self._library = _load(
            [str(path)] if path else [name for v in _FILES if version in (None, v) for name in _places(v)]
        )
        for name, arguments in _ARGUMENTS.items():
            if not hasattr(self._library, name):
                raise DeviceNotFoundError(f"{self._library._name} is not ViALUX's ALP library: it has no {name}.")
            function = getattr(self._library, name)
            function.argtypes, function.restype = arguments, _INT

    def call(self, name: str, *arguments: object) -> None:
        code = getattr(self._library, name)(*arguments)
        trace("%s%s: %d", name, [getattr(getattr(each, "_obj", None), "value", each) for each in arguments], code)
        if code:
            kind, text = _FAILURES.get(code, (DeviceError, "The ALP failed. Switch it off and on again."))
            raise kind(f"{text} ({name} returned {code}.)")

    def ask(self, name: str, *arguments: int) -> int:
        """For a function whose last argument points to its result."""
        result = getattr(self._library, name).argtypes[-1]._type_()
        self.call(name, *arguments, ctypes.byref(result))
        return int(result.value)


def _load(candidates: list[str]) -> ctypes.CDLL:
    for candidate in candidates:
        with suppressed(OSError):
            return ctypes.CDLL(candidate)
    raise DeviceNotFoundError(
        "ViALUX's ALP library is missing. Install the ALP software that came with the device, or set `library` in "
        f"[modulator] to the full path of its 64-bit file. These could not be loaded: {', '.join(candidates)}."
    )


def _places(version: str) -> list[str]:
    on_windows, on_linux = _FILES[version]
    if sys.platform == "win32":
        import winreg

        with suppressed(OSError), winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, rf"SOFTWARE\ViALUX\ALP-{version}") as key:
            root = Path(winreg.QueryValueEx(key, "Path")[0])
            return [str(root / f"ALP-{version} {api}" / "x64" / on_windows) for api in ("high-speed API", "API")]
        return [on_windows]
    return [on_linux]
