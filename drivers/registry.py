"""Makes devices from the tables of a bench file."""

import difflib
import inspect
from collections.abc import Mapping
from importlib import import_module
from typing import Any, get_type_hints

from pydantic import ConfigDict, TypeAdapter, ValidationError

from .errors import SettingsError
from .interfaces import Detector, Modulator
from .stepped import SteppedDetector, SteppedModulator, lab_code

# The name after `driver =`, and where its class is. The table's other keys go to the constructor.
MODULATORS = {"alp": ".alp:Alp", "dlpc900": ".dlpc900:Dlpc900", "monitor": ".monitor:Monitor"}
DETECTORS = {
    "basler": ".basler:Basler",
    "keithley": ".meters:Keithley",
    "nidaq": ".nidaq:NiDaq",
    "opencv": ".opencv:OpenCvCamera",
    "serial": ".serial_photodiode:SerialPhotodiode",
    "truevolt": ".meters:Truevolt",
}
# A serial number is text, though users type it bare.
_LENIENT = ConfigDict(arbitrary_types_allowed=True, coerce_numbers_to_str=True, allow_inf_nan=False)


def open_modulator(table: Mapping[str, Any]) -> Modulator:
    device = _open("modulator", table, MODULATORS)
    return device if isinstance(device, Modulator) else SteppedModulator(device)


def open_detector(table: Mapping[str, Any]) -> Detector:
    device = _open("detector", table, DETECTORS)
    return device if isinstance(device, Detector) else SteppedDetector(device)


def suggestion(word: str, known: list[str]) -> str:
    close = difflib.get_close_matches(word, known, 1)
    return f"Did you mean '{close[0]}'?" if close else f"The choices are: {', '.join(known) or 'none'}."


def _open(role: str, table: Mapping[str, Any], drivers: Mapping[str, str]) -> object:
    options = dict(table)
    driver, own = options.pop("driver", None), options.pop("class", None)
    if (driver is None) == (own is None):
        found = f" It has {', '.join(map(repr, table))}." if table else ""
        raise SettingsError(f"[{role}] needs either 'driver' or 'class'.{found}")
    if driver is None:
        kind = _lab_class(role, str(own))
        _check_keys(role, kind, options)
        with lab_code(f"Opening {own}"):
            return kind(**options)
    if str(driver) not in drivers:
        raise SettingsError(f"[{role}] has no driver '{driver}'. {suggestion(str(driver), list(drivers))}")
    module, _, name = drivers[driver].partition(":")
    kind = getattr(import_module(module, __package__), name)
    _check_keys(role, kind, options)
    hints = get_type_hints(kind.__init__, include_extras=True)
    return kind(**{key: _converted(role, key, value, hints[key]) for key, value in options.items()})


def _lab_class(role: str, name: str) -> Any:
    module, _, attribute = name.rpartition(":")
    if not module or not attribute:
        raise SettingsError(f"[{role}] class must be written as 'module:Class', not '{name}'.")
    with lab_code(f"Importing {module}, which should be installed or beside the bench file,"):
        found = import_module(module.removesuffix(".py"))
    if not hasattr(found, attribute):
        raise SettingsError(
            f"{module} has no class '{attribute}'. {suggestion(attribute, [n for n in dir(found) if n[0].isupper()])}"
        )
    return getattr(found, attribute)


def _check_keys(role: str, kind: Any, options: Mapping[str, Any]) -> None:
    parameters = inspect.signature(kind).parameters.values()
    named = [p for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
    for key in options:
        if key not in [p.name for p in named] and not any(p.kind is p.VAR_KEYWORD for p in parameters):
            raise SettingsError(f"[{role}] has no key '{key}'. {suggestion(key, [p.name for p in named])}")
    for parameter in named:
        if parameter.default is parameter.empty and parameter.name not in options:
            raise SettingsError(f"[{role}] needs the key '{parameter.name}'.")


def _converted(role: str, key: str, value: object, hint: Any) -> object:
    try:
        return TypeAdapter(hint, config=_LENIENT).validate_python(value)
    except ValidationError as error:
        raise SettingsError(f"[{role}] {key} = {value!r}: {error.errors()[0]['msg']}.") from None
