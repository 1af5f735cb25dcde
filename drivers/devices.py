"""Makes devices from the tables of a bench file."""

import inspect
from collections.abc import Mapping
from typing import Any

import numpy as np

from .adapters import Inverted
from .errors import SettingsError
from .interfaces import Detector, DetectorLimits, Modulator, ModulatorLimits
from .registry import Registry, check_names
from .stepped import SteppedDetector, SteppedModulator, lab_code
from .user_code import load_class


def _drivers(role: str, **places: str) -> Registry[object]:
    entries = {name.replace("_", "-"): f"{__package__}.{place}" for name, place in places.items()}
    return Registry(f"{role} driver", f"muxcam.{role}s", entries, SettingsError)


MODULATORS = _drivers(
    "modulator",
    alp="alp:Alp",
    dlpc900="dlpc900:Dlpc900",
    dlpc900_video="dlpc900:Dlpc900Video",
    monitor="monitor:Monitor",
)
DETECTORS = _drivers(
    "detector",
    avantes="spectrometers.avantes:Avantes",
    basler="basler:Basler",
    keithley="meters:Keithley",
    micromanager="micromanager:MicroManagerCamera",
    nidaq="nidaq:NiDaq",
    ocean="spectrometers.ocean:Ocean",
    opencv="opencv:OpenCvCamera",
    serial="serial_photodiode:SerialPhotodiode",
    truevolt="meters:Truevolt",
)


def open_modulator(table: Mapping[str, Any]) -> Modulator:
    device = _open("modulator", table, MODULATORS)
    return device if isinstance(device, Modulator) else SteppedModulator(device)


def open_detector(table: Mapping[str, Any]) -> Detector:
    options = dict(table)
    inverted = options.pop("inverted") if "inverted" in options and not _takes_inverted(options) else False
    if not isinstance(inverted, bool):
        raise SettingsError(f"[detector] inverted = {inverted!r}: it must be true or false.")
    device = _open("detector", options, DETECTORS)
    detector = device if isinstance(device, Detector) else SteppedDetector(device)
    return Inverted(detector) if inverted else detector


def _check_limits(device: Modulator | Detector) -> None:
    kind, limits = ModulatorLimits if isinstance(device, Modulator) else DetectorLimits, getattr(device, "limits", None)
    if not (isinstance(limits, kind) and np.shape(device.limits.shape) == (2,)):
        device.close()
        raise SettingsError(
            f"{type(device).__name__} must set self.limits to a {kind.__name__} whose shape is (rows, columns), not "
            f"to {limits!r}."
        )


def _takes_inverted(table: Mapping[str, Any]) -> bool:
    """Drivers see to it themselves, and so does a lab's own class that names it."""
    return "class" not in table or "inverted" in inspect.signature(_own_class(table["class"])).parameters


def _own_class(name: object) -> Any:
    with lab_code(f"Importing {name}"):
        return load_class(str(name), SettingsError)


def _open(role: str, table: Mapping[str, Any], drivers: Registry[object]) -> object:
    options = dict(table)
    driver, own = options.pop("driver", None), options.pop("class", None)
    if (driver is None) == (own is None):
        found = f" It has {', '.join(map(repr, table))}." if table else ""
        raise SettingsError(f"[{role}] needs either 'driver' or 'class'.{found}")
    if driver is not None:
        return drivers.bind(str(driver), options)()
    kind = _own_class(own)
    check_names(kind, options, f"The {role} {own}", SettingsError)
    with lab_code(f"Opening {own}"):
        device = kind(**options)
    if isinstance(device, Modulator | Detector):
        _check_limits(device)
    return device
