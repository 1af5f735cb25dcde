"""How a recording's parts are stored. docs/formats.md describes this, and released versions must stay readable."""

import json
import zlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from datetime import datetime
from typing import Any

import h5py
import numpy as np

from ....calibration import Calibration, hdf5
from ...core import COLOUR, MAX_ARRAY_BYTES, Bands, FloatArray, Frame, IntArray, Matrix, check_limit
from ...patterns import PatternSet

FORMAT = "muxcam recording"
FORMAT_VERSION = 2

RAW = ("raw", "raw_times_s", "raw_faults")
PACKED = ("variance", "offsets_s")
"""These are often one row repeated, and so may be compressed."""
_ATTRIBUTES = ("block", "basis", "rows", "shape", "model_error", "origin", "mirrors_per_pixel", "per_pixel")


@dataclass(frozen=True)
class Setup:
    """How a run of frames came about. Processors do not need it, but a recording keeps it."""

    settings: Mapping[str, Any] = field(default_factory=dict)
    """Anything that JSON can hold."""
    patterns: PatternSet | None = None
    calibration: Calibration | None = None
    notes: Mapping[str, str | float] = field(default_factory=dict)
    """The user's own, such as {"sample": "wing 3"}."""


@dataclass(frozen=True)
class Description:
    """What all the frames of a segment have in common, beside their pattern bank."""

    columns: Mapping[str, tuple[str, tuple[int, ...]]]
    """The type and the shape of a row, for each dataset that has a row for each frame, in the order of `checksums`."""
    bands: Bands | None = None
    coordinates: tuple[str, ...] = ()
    start: datetime | None = field(default=None, compare=False)
    """The moment from which its times count."""
    schedule_fps: float | None = None

    @classmethod
    def of(cls, frame: Frame, rows: Mapping[str, Any]) -> "Description":
        columns = {name: (row.dtype.str, row.shape) for name, row in rows.items()}
        return cls(columns, frame.bands, tuple(frame.coordinates), frame.run_start, frame.schedule_fps)

    def text(self) -> str:
        return json.dumps(asdict(self) | {"start": self.start and self.start.isoformat()})

    @classmethod
    def parse(cls, text: str) -> "Description":
        given = json.loads(text)
        columns = {name: (kind, tuple(shape)) for name, (kind, shape) in given["columns"].items()}
        bands = given["bands"] and Bands(**given["bands"] | {"labels": tuple(given["bands"]["labels"])})
        start = given["start"] and datetime.fromisoformat(given["start"])
        return cls(columns, bands, tuple(given["coordinates"]), start, given.get("schedule_fps"))

    @classmethod
    def of_format_1(cls, shape: tuple[int, ...]) -> "Description":
        """`shape` is that of a frame's readings."""
        columns = {"index": ("<i8", ()), "flags": ("u1", ()), "times_s": ("<f8", (2,))}
        return cls(columns | dict.fromkeys(("variance", "readings"), ("<f4", shape)), COLOUR if shape[2:] else None)


@dataclass(frozen=True, eq=False)
class Raw:
    """The detector's own frames behind one frame, so that a later calibration can be applied."""

    frames: Any
    """(passes, exposures shown, height, width)"""
    times_s: FloatArray
    """(passes, exposures shown)"""
    faults: IntArray
    """(passes,): the `Flag` of each."""


def rows_per_chunk(row_bytes: int) -> int:
    return max(1, 2048 // row_bytes)


def row_checksum(number: int, *rows: Any) -> int:
    """CRC-32, started from the frame's place in its segment, so that a row in another's place is noticed too."""
    for row in rows:
        number = zlib.crc32(np.ascontiguousarray(row).data, number)
    return number


def frame_rows(frame: Frame, shift_s: float) -> dict[str, Any]:
    """Its row of each column. Readings are written last, so that a lost tail seldom spares only them."""
    sensing = frame.sensing
    values = {
        "index": (frame.index, "<i8"),
        "flags": (frame.flags, "<u2"),
        "times_s": (frame.times_s + shift_s, "<f8"),
        "offsets_s": (frame.offsets_s, "<f4"),
        "coordinates": (list(frame.coordinates.values()) or None, "<f8"),
        "rows": (None if sensing.bank is sensing else sensing.rows, "<u4"),
        "findings": (frame.findings, "<f4"),
        "references": (frame.references and frame.references.packed(), "<f4"),
        "variance": (frame.variance, "<f4"),
        "readings": (frame.readings, "<f4"),
    }
    return {name: np.asarray(value, kind) for name, (value, kind) in values.items() if value is not None}


def write_text(group: h5py.Group, name: str, text: str) -> None:
    # Of fixed length, which keeps it out of HDF5's heap, where one bad bit could cost every segment.
    hdf5.seal(group.create_dataset(name, data=np.bytes_(text)))


def read_text(dataset: h5py.Dataset) -> str:
    hdf5.verify(dataset)
    return bytes(read_whole(dataset).item()).decode()


def write_patterns(group: h5py.Group, patterns: PatternSet) -> None:
    choices = {name: getattr(patterns, name) for name in ("family", "encoding", "bits", "mirrors_per_pixel")}
    group.attrs.update({name: value for name, value in choices.items() if value is not None})
    write_parts(group, patterns.matrix.parts())


def read_patterns(group: h5py.Group) -> PatternSet:
    parts = read_parts(group)
    bits, scale = (int(parts[name]) if name in parts else None for name in ("bits", "mirrors_per_pixel"))
    return PatternSet(parts["family"], Matrix.from_parts(parts), parts.get("encoding"), bits, scale)


def write_parts(group: h5py.Group, parts: Mapping[str, Any]) -> None:
    for name, value in parts.items():
        if name in _ATTRIBUTES:
            group.attrs[name] = value
        else:
            packing = {"compression": "gzip", "compression_opts": 1, "shuffle": True} if name == "footprints" else {}
            group.create_dataset(name, data=value, **packing)
    hdf5.seal(group)


def read_parts(group: h5py.Group) -> dict[str, Any]:
    return {**group.attrs, **{name: read_whole(group[name]) for name in group if isinstance(group[name], h5py.Dataset)}}


def read_whole(dataset: h5py.Dataset) -> Any:
    check_limit(f"The size of {dataset.name} in bytes", dataset.nbytes, MAX_ARRAY_BYTES, "The file may be damaged.")
    return np.asarray(dataset)
