"""The recordings of spas and of ONE-PIX, which say for themselves which patterns were shown."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np

from ...core import Bands, FloatArray, InputError, IntArray
from ...patterns import hadamard
from ..arrays import read_arrays
from ..tables import read_text
from . import Imported, import_readings
from .coefficients import from_spectrum

_SPAS = "_spectraldata.npz"


def program_inputs(path: Path) -> list[Path]:
    """The files that such a recording is read from, or none if it is not one."""
    if path.name.endswith(_SPAS):
        return [path, path.with_name(path.name.removesuffix(_SPAS) + "_metadata.json")]
    folder = path if path.is_dir() else path.parent
    found = [sorted(folder.glob(f"{name}_*.npy")) for name in ("spectra", "wavelengths", "patterns_order")]
    return (
        [files[0] for files in found] if all(len(files) == 1 for files in found) and path in (folder, *found[0]) else []
    )


def import_program(path: Path, **options: Any) -> Imported:
    files = program_inputs(path)
    try:
        return _spas(files, options) if len(files) == 2 else _one_pix(files, options)
    except InputError:
        raise
    except (KeyError, ValueError, TypeError, IndexError, StopIteration, AttributeError, OSError) as error:
        program = "spas" if len(files) == 2 else "ONE-PIX"
        raise InputError(f"{path} cannot be read as a {program} recording: {type(error).__name__}: {error}") from error


def _spas(files: list[Path], options: dict[str, Any]) -> Imported:
    parts = json.loads(read_text(files[1]))
    settings = next(part for part in parts if part.get("class_description") == "Acquisition parameters")
    shown, wavelengths = (np.array(json.loads(settings[name]), float) for name in ("patterns", "wavelengths"))
    block = int(settings["pattern_dimension_y"]), int(settings["pattern_dimension_x"])
    readings = read_arrays(files[0], "spectral_data")[0].values
    patterns = hadamard(block, rate=1, order="walsh").select((shown[: len(readings) : 2] // 2).astype(int))
    return import_readings(readings, patterns, kind="pairs", bands=_bands(wavelengths), **options)


def _one_pix(files: list[Path], options: dict[str, Any]) -> Imported:
    readings, wavelengths = (np.asarray(read_arrays(file)[0].values, float) for file in files[:2])
    names = [str(name) for name in np.load(files[2]).ravel()][: len(readings)]
    places: IntArray = np.array([[int(number) for number in re.findall(r"-?\d+", name)[-2:]] for name in names])
    if names[0].startswith("H"):
        side = 1 << int(places.max()).bit_length()
        patterns = hadamard(side, rate=1, order="natural").select(places[::2, 0] * side + places[::2, 1])
        return import_readings(readings, patterns, kind="pairs", bands=_bands(wavelengths), **options)
    side = 2 * int(np.abs(places).max()) + 1
    values = (readings[::4] - readings[1::4]) + 1j * (readings[2::4] - readings[3::4])
    listed = from_spectrum(values.T, (side, side), places[::4, 0] % side * side + places[::4, 1] % side)
    return import_readings(listed.readings.T, listed.patterns, kind="signed", bands=_bands(wavelengths), **options)


def _bands(wavelengths: FloatArray) -> Bands:
    return Bands("wavelength", tuple(wavelengths.ravel().tolist()), "nm")
