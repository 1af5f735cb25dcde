"""Makes devices from the tables of a bench file."""

from collections.abc import Mapping
from typing import Any

from .errors import SettingsError
from .interfaces import Detector, Modulator
from .registry import Registry, check_names
from .stepped import SteppedDetector, SteppedModulator, lab_code
from .user_code import load_class


def _drivers(role: str, **places: str) -> Registry[object]:
    entries = {name: f"{__package__}.{place}" for name, place in places.items()}
    return Registry(f"{role} driver", f"muxcam.{role}s", entries, SettingsError)


MODULATORS = _drivers("modulator", alp="alp:Alp", dlpc900="dlpc900:Dlpc900", monitor="monitor:Monitor")
DETECTORS = _drivers(
    "detector",
    basler="basler:Basler",
    keithley="meters:Keithley",
    nidaq="nidaq:NiDaq",
    opencv="opencv:OpenCvCamera",
    serial="serial_photodiode:SerialPhotodiode",
    truevolt="meters:Truevolt",
)


def open_modulator(table: Mapping[str, Any]) -> Modulator:
    device = _open("modulator", table, MODULATORS)
    return device if isinstance(device, Modulator) else SteppedModulator(device)


def open_detector(table: Mapping[str, Any]) -> Detector:
    device = _open("detector", table, DETECTORS)
    return device if isinstance(device, Detector) else SteppedDetector(device)


def _open(role: str, table: Mapping[str, Any], drivers: Registry[object]) -> object:
    options = dict(table)
    driver, own = options.pop("driver", None), options.pop("class", None)
    if (driver is None) == (own is None):
        found = f" It has {', '.join(map(repr, table))}." if table else ""
        raise SettingsError(f"[{role}] needs either 'driver' or 'class'.{found}")
    if driver is not None:
        return drivers.bind(str(driver), options)()
    with lab_code(f"Importing {own}"):
        kind = load_class(str(own), SettingsError)
    check_names(kind, options, f"The {role} {own}", SettingsError)
    with lab_code(f"Opening {own}"):
        return kind(**options)
