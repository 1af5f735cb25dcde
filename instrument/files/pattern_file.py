"""Patterns in HDF5, as a recording holds them. Unlike a table of numbers, this states the block, and takes any size."""

from pathlib import Path

import h5py

from ...calibration import hdf5
from ..core import InputError
from ..patterns import PatternSet
from .recording.layout import read_patterns, write_patterns

FORMAT = "muxcam patterns"
FORMAT_VERSION = 1


def write_pattern_file(file: h5py.Group, patterns: PatternSet) -> None:
    file.attrs.update(format=FORMAT, format_version=FORMAT_VERSION)
    write_patterns(file, patterns)


def read_pattern_file(path: Path | str) -> PatternSet | None:
    """None if it is another kind of file."""
    if not h5py.is_hdf5(path):
        return None
    with hdf5.opened(path, "pattern file", InputError) as file:
        if str(file.attrs.get("format")) != FORMAT:
            return None
        hdf5.check_format(file.attrs, [FORMAT], FORMAT_VERSION, path, InputError)
        hdf5.verify(file)
        return read_patterns(file)
