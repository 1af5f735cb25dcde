"""How a recording's parts are stored. docs/formats.md describes this, and released versions must stay readable."""

import json
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import h5py
import numpy as np
from scipy import sparse

from ...calibration import Calibration, hdf5
from ..arrays import FloatArray, IntArray, Shape
from ..limits import MAX_ARRAY_BYTES, MAX_BLOCK_SIDE, MAX_PICTURE_PIXELS, check_limit
from ..patterns import PatternSet
from ..sensing import DenseMatrix, Footprints, Matrix, Sensing, TransformMatrix

FORMAT = "muxcam recording"
FORMAT_VERSION = 1

COLUMN_TYPES = {
    "checksums": "<u4",
    "index": "<i8",
    "flags": "u1",
    "times_s": "<f8",
    "variance": "<f4",
    "readings": "<f4",
}
"""The datasets with a row for each frame. Readings are written last, so that a lost tail seldom spares only them."""
RAW = ("raw", "raw_times_s", "raw_faults")
CHECKED = ("readings", "variance", "times_s", "flags", "index", "raw")
"""What each of a frame's checksums covers. The last is for all of `RAW`."""


@dataclass(frozen=True, eq=False)
class Setup:
    """How a run of frames came about. Processors do not need it, but a recording keeps it."""

    settings: Mapping[str, Any] = field(default_factory=dict)
    """Anything that JSON can hold."""
    patterns: PatternSet | None = None
    calibration: Calibration | None = None


@dataclass(frozen=True, eq=False)
class Raw:
    """The detector's own frames behind one frame, so that a later calibration can be applied."""

    frames: Any
    """(passes, exposures shown, height, width)"""
    times_s: FloatArray
    """(passes, exposures shown)"""
    faults: IntArray
    """(passes,): 0 for a pass that was in step, or else the sum of 1 out of step, 2 missing readings and 4 dark."""


def rows_per_chunk(row_bytes: int) -> int:
    return max(1, 2048 // row_bytes)


def row_checksum(number: int, *rows: Any) -> int:
    """CRC-32, started from the frame's place in its segment, so that a row in another's place is noticed too."""
    for row in rows:
        number = zlib.crc32(np.ascontiguousarray(row).data, number)
    return number


def write_setup(group: h5py.Group, setup: Setup) -> None:
    group["settings"] = json.dumps(setup.settings)
    hdf5.seal(group["settings"])
    if setup.patterns is not None:
        patterns = group.create_group("patterns")
        write_matrix(patterns, setup.patterns.matrix)
        choices = {name: getattr(setup.patterns, name) for name in ("family", "encoding", "bits", "mirrors_per_pixel")}
        patterns.attrs.update({name: value for name, value in choices.items() if value is not None})
        hdf5.seal(patterns)
    if setup.calibration is not None:
        setup.calibration.write(group.create_group("calibration"))


def read_patterns(group: h5py.Group) -> PatternSet:
    bits, scale = (int(group.attrs[name]) if name in group.attrs else None for name in ("bits", "mirrors_per_pixel"))
    return PatternSet(group.attrs["family"], read_matrix(group), group.attrs.get("encoding"), bits, scale)


def write_sensing(group: h5py.Group, sensing: Sensing) -> None:
    write_matrix(group, sensing.matrix)
    group["positions"] = sensing.positions
    group.attrs.update(
        {name: getattr(sensing, name) for name in ("shape", "model_error", "origin", "mirrors_per_pixel")}
    )
    if sensing.footprints is not None:
        group.create_dataset("footprints", data=sensing.footprints.weights, compression="gzip", compression_opts=1)
        group["corners"] = sensing.footprints.corners
        group.attrs["per_pixel"] = int(sensing.footprints.per_pixel)
    hdf5.seal(group)


def read_sensing(group: h5py.Group) -> Sensing:
    shape = _pair(group, "shape")
    check_limit("The number of pixels", shape[0] * shape[1], MAX_PICTURE_PIXELS, "The recording may be damaged.")
    footprints = None
    if "footprints" in group:
        footprints = Footprints(
            read_whole(group["footprints"]), read_whole(group["corners"]), bool(group.attrs["per_pixel"])
        )
    sensing = Sensing(
        read_matrix(group),
        shape,
        read_whole(group["positions"]),
        footprints,
        float(group.attrs["model_error"]),
        _pair(group, "origin"),
        int(group.attrs["mirrors_per_pixel"]),
    )
    places = sensing.positions
    if np.any((places < 0) | (places >= sensing.grid)) or len(np.unique(places, axis=0)) < len(places):
        raise ValueError("its blocks lie outside the picture, or on each other")
    return sensing


def write_matrix(group: h5py.Group, matrix: Matrix) -> None:
    group.attrs["block"] = matrix.block
    if isinstance(matrix, DenseMatrix):
        group["matrix"] = matrix.values
    else:
        mix = matrix.mix.tocoo()
        group.attrs.update(basis=matrix.basis_name, rows=len(matrix))
        group.update(functions=matrix.functions, mix_row=mix.row, mix_column=mix.col, mix_weight=mix.data)


def read_matrix(group: h5py.Group) -> Matrix:
    block = _pair(group, "block")
    check_limit("The side of a block", max(block), MAX_BLOCK_SIDE, "The file may be damaged.")
    if "matrix" in group:
        values = read_whole(group["matrix"])
        if values.shape[1:] != (block[0] * block[1],) or not np.isfinite(values).all():
            raise ValueError("its matrix does not fit its block, or is not finite")
        return DenseMatrix(values, block)
    functions, row, column, weight = (
        read_whole(group[name]) for name in ("functions", "mix_row", "mix_column", "mix_weight")
    )
    check_limit("The number of patterns", int(group.attrs["rows"]), 2 * MAX_BLOCK_SIDE**2, "The file may be damaged.")
    if np.any((functions < 0) | (functions >= block[0] * block[1])):
        raise ValueError("its patterns do not fit its block")
    mix = sparse.csr_array((weight, (row, column)), (int(group.attrs["rows"]), len(functions)))
    return TransformMatrix(group.attrs["basis"], block, functions, mix)


def _pair(group: h5py.Group, name: str) -> Shape:
    first, second = group.attrs[name]
    return int(first), int(second)


def read_whole(dataset: h5py.Dataset) -> Any:
    check_limit(f"The size of {dataset.name} in bytes", dataset.nbytes, MAX_ARRAY_BYTES, "The file may be damaged.")
    return np.asarray(dataset)
