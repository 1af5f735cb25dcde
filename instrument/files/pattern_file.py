"""Patterns in HDF5, as a recording holds them. Unlike a table of numbers, this states the block, and takes any size."""

from pathlib import Path

import h5py

from ...calibration import hdf5
from ..errors import InputError
from ..patterns import PatternSet
from ..recording.layout import read_patterns, write_matrix

FORMAT = "muxcam patterns"
FORMAT_VERSION = 1


def write_pattern_file(file: h5py.Group, patterns: PatternSet) -> None:
    file.attrs.update(format=FORMAT, format_version=FORMAT_VERSION, family=patterns.family)
    write_matrix(file, patterns.matrix)
    hdf5.seal(file)


def read_pattern_file(path: Path | str) -> PatternSet | None:
    """None if it is another kind of file."""
    if not h5py.is_hdf5(path):
        return None
    try:
        with h5py.File(path, "r", locking=False) as file:
            if str(file.attrs.get("format")) != FORMAT:
                return None
            if (version := int(file.attrs["format_version"])) <= FORMAT_VERSION:
                hdf5.verify(file)
                return read_patterns(file)
    except hdf5.DAMAGE as error:
        raise InputError(f"{path} is damaged or cut short: {error}") from error
    raise InputError(f"{path} has format {version}, and this muxcam reads up to {FORMAT_VERSION}. Upgrade muxcam.")
