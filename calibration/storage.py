"""Calibrations in HDF5: a dataclass is a group, an array a dataset and a number an attribute.

The field names are thus the file format, and renaming one needs a new version with a migration.
"""

import os
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

import h5py
import numpy as np

from . import hdf5
from .errors import CalibrationError

FORMAT = "muxcam calibration"
FORMAT_VERSION = 1
_MAX_ARRAY_BYTES = 2**31

T = TypeVar("T")


def save(calibration: object, path: Path, force: bool) -> None:
    if path.exists() and not force:
        raise CalibrationError(f"{path} already exists. Choose another name, or give `force=True` to replace it.")
    # Moved into place, so that a full disk spoils no earlier calibration.
    partial = path.with_name(f".partial-{os.getpid()}-{path.name}")
    try:
        partial.write_bytes(hdf5.image(lambda file: write(calibration, file)))
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def load(kind: type[T], path: Path) -> T:
    if not path.is_file():
        raise CalibrationError(f"There is no calibration at {path}. Make one with muxcam calibrate.")
    with hdf5.opened(path, FORMAT, CalibrationError) as file:
        return read(kind, file, str(path))


def write(calibration: object, group: h5py.Group) -> None:
    group.attrs.update(format=FORMAT, format_version=FORMAT_VERSION)
    _write_fields(calibration, group)
    hdf5.seal(group)


def read(kind: type[T], group: h5py.Group, name: str = "The calibration") -> T:
    hdf5.check_format(group.attrs, [FORMAT], FORMAT_VERSION, name, CalibrationError)
    hdf5.verify(group)
    return _read_fields(kind, group)


def _write_fields(record: Any, group: h5py.Group) -> None:
    for name, value in ((item.name, getattr(record, item.name)) for item in fields(record)):
        if is_dataclass(value):
            _write_fields(value, group.create_group(name))
        elif isinstance(value, dict):
            group.create_group(name).attrs.update(value)
        elif isinstance(value, np.ndarray):
            # Booleans go as bytes, which MATLAB reads as numbers.
            group.create_dataset(
                name, data=value.view(np.uint8) if value.dtype == bool else value, fletcher32=value.size > 0
            )
        elif value is not None:
            group.attrs[name] = int(value) if isinstance(value, bool | np.bool_) else value


def _read_fields(kind: type[T], group: h5py.Group) -> T:
    values: dict[str, Any] = {}
    for name, hint in get_type_hints(kind).items():
        record = next((option for option in (hint, *get_args(hint)) if is_dataclass(option)), None)
        if record is not None:
            values[name] = _read_fields(record, group[name]) if name in group or hint is record else None  # type: ignore[arg-type]
        elif get_origin(hint) is dict:
            values[name] = {key: float(value) for key, value in group[name].attrs.items()}
        elif get_origin(hint) is tuple:
            values[name] = tuple(group.attrs[name].tolist())
        elif hint in (bool, int, float, str):
            values[name] = hint(group.attrs[name])
        elif group[name].nbytes > _MAX_ARRAY_BYTES:
            raise ValueError(f"its array {name} is past the limit of 2 GiB")
        else:
            array = np.asarray(group[name])
            values[name] = array.astype(bool) if array.dtype == np.uint8 else array
    return kind(**values)
