"""Frames that share their settings."""

import json
import math
from collections import defaultdict
from collections.abc import Callable
from functools import cached_property, lru_cache
from statistics import median_low
from typing import Any, TypeVar

import h5py
import numpy as np
import scipy

from ....calibration import Calibration, hdf5
from ...core import (
    COLOUR,
    MAX_ARRAY_BYTES,
    MAX_FRAMES,
    BoolArray,
    Findings,
    Flag,
    FloatArray,
    Frame,
    InputError,
    References,
    Sensing,
    check_limit,
    suppressed,
)
from ...patterns import PatternSet
from .columns import ColumnSet
from .layout import RAW, Description, Raw, read_parts, read_patterns, read_text
from .source import Source

T = TypeVar("T")
_STAND_IN_REACH = 2048


class Segment:
    """A frame that is partly lost is flagged as damaged, unless the other frames leave no doubt of what was there."""

    def __init__(self, source: Source, place: str | int) -> None:
        self.source, self._place = source, place
        self.found: dict[str, dict[int, int]] = defaultdict(dict)
        """For each column, the address of any chunk that `repair` has found by searching."""
        self._table: ColumnSet | None = None
        self.sensing, self.description, self.has_raw, count = source.read(lambda: _describe(source.group(place)))
        """Its `sensing` is the whole pattern bank."""
        self._format_1 = source.read(lambda: "description" not in source.group(place))
        self._select = lru_cache(maxsize=256)(lambda rows: self.sensing.select(np.frombuffer(rows, "<u4")))
        (self.flags, _), times_s, indices = source.read(
            lambda: [self.table().whole(name, count) for name in ("flags", "times_s", "index")],
            lambda columns: all(known.all() for _, known in columns),
        )
        self.times_s, self._even_times = _completed(*times_s, np.array([[0, 1], [1, 2]]) / 25)
        self.indices, self._even_indices = _completed(*indices, np.arange(2))
        self._verdicts = np.full(count, -1, np.int16)
        self._spread_evenly = False
        with suppressed(InputError):
            # Read now, so that they outlast the file.
            self._spread_evenly = self.settings.get("source") == "bench" and self._format_1
            _ = self.notes

    def __len__(self) -> int:
        return len(self.flags)

    @cached_property
    def settings(self) -> dict[str, Any]:
        return self._part("settings", lambda dataset: json.loads(read_text(dataset))) or {}

    @cached_property
    def notes(self) -> dict[str, str | float]:
        return self._part("notes", lambda dataset: json.loads(read_text(dataset))) or {}

    @property
    def colour(self) -> bool:
        return self.description.bands == COLOUR

    @cached_property
    def patterns(self) -> PatternSet | None:
        return self._part("patterns", read_patterns)

    @cached_property
    def calibration(self) -> Calibration | None:
        return self._part("calibration", Calibration.read)

    @property
    def devices(self) -> dict[str, Any] | None:
        """What the calibration said of them. It is kept even where the calibration's maps are not."""
        return self.settings.get("calibration") or (vars(self.calibration.devices) if self.calibration else None)

    def table(self) -> ColumnSet:
        """Only within `source.read`."""
        if self._table is None or self._table.file is not self.source.file:
            self._table = ColumnSet(self.source, self._place, self.description, self.found)
        return self._table

    def frame(self, number: int) -> Frame:
        """If its readings are lost, they are NaN."""
        if (frame := self.surviving_frame(number)) is None:
            shape = self.description.columns["readings"][1]
            rows = {"readings": np.full(shape, np.nan), "variance": np.full(shape, np.inf), "flags": Flag.DAMAGED}
            frame = self._assembled(number, rows | {"rows": np.arange(shape[-1], dtype="<u4") % self.sensing.exposures})
        self._verdicts[number] = frame.flags
        return frame

    def surviving_frame(self, number: int) -> Frame | None:
        """None if its readings are lost, or which patterns they belong to."""
        found = self.source.read(
            lambda: {name: self.table().row(name, number) for name in self.description.columns},
            lambda rows: all(row is not None for row in rows.values()),
        )
        rows = {name: row.copy() for name, row in found.items() if row is not None}
        lost = found.keys() - rows.keys()
        if lost & {"readings", "rows"}:
            return None
        flags = Flag(int(rows.get("flags", 0)))
        certain = {"times_s": self._even_times, "index": self._even_indices, "findings": True}
        for name in lost & {"variance", "offsets_s"}:
            rows[name], certain[name] = self._stand_in(name, number)
        if "variance" in lost and flags:
            rows["variance"] = rows["variance"] + np.inf
        certain["flags"] = bool(np.isfinite(rows["variance"]).all())
        rows["flags"] = flags if all(certain.get(name) for name in lost) else flags | Flag.DAMAGED
        return self._assembled(number, rows).with_gaps_flagged()

    def _assembled(self, number: int, rows: dict[str, Any]) -> Frame:
        sensing = self._select(rows["rows"].tobytes()) if "rows" in self.description.columns else self.sensing
        times_s, names = np.array(rows.get("times_s", self.times_s[number])), self.description.coordinates
        offsets_s = rows.get("offsets_s")
        if self._spread_evenly:
            offsets_s = (np.arange(sensing.exposures) + 0.5) * np.ptp(times_s) / sensing.exposures
        return Frame(
            sensing,
            rows["readings"],
            np.nan_to_num(rows["variance"], nan=np.inf, posinf=np.inf),
            times_s,
            rows["flags"],
            int(rows.get("index", self.indices[number])),
            self.description.bands,
            offsets_s,
            self.description.start,
            dict(zip(names, map(float, rows.get("coordinates", [np.nan] * len(names))), strict=True)),
            References.unpacked(rows["references"], rows["readings"].shape[:-1]) if "references" in rows else None,
            Findings(*rows["findings"].tolist()) if "findings" in rows else None,
            self.description.schedule_fps,
        )

    def flagged(self, numbers: range) -> dict[int, Flag]:
        """Reads those of the frames that have not been read yet, to find any damage."""
        verdicts = self._verdicts[numbers.start : numbers.stop]
        for place in np.flatnonzero(verdicts < 0).tolist():
            self.frame(numbers[place])
        return {numbers[place]: Flag(int(verdicts[place])) for place in np.flatnonzero(verdicts)}

    def all_on_frame(self, number: int) -> FloatArray:
        """The detector's own view with all mirrors on. Only if `has_raw`."""
        return self.source.read(lambda: np.asarray(self.table().group["raw"][number, -1, 0]))

    def raw(self, number: int) -> Raw:
        """Only if `has_raw`."""

        def read() -> Raw:
            table = self.table()
            check_limit("The size of a raw frame", table.group["raw"].nbytes // len(self), 2**32, _DAMAGED)
            rows = [table.group[name][number] for name in RAW]
            matches = table.matches("raw", number, *rows)
            if not (rows[0].any() and rows[1].any() if matches is None else matches):
                raise ValueError(f"the raw data of frame {number} is lost")
            # Format 1 had its own numbers for the faults of a pass, each half of its flag's.
            return Raw(rows[0], rows[1], rows[2] << self._format_1)

        return self.source.read(read)

    def _part(self, name: str, read: Callable[[Any], T]) -> T | None:
        def checked() -> T | None:
            if name not in (group := self.table().group):
                return None
            hdf5.verify(group[name])
            return read(group[name])

        return self.source.read(checked)

    def _stand_in(self, name: str, number: int) -> tuple[FloatArray, bool]:
        """The nearest good frame's row, and whether the first frame has the same."""

        def row(place: int) -> Any:
            return self.source.read(lambda: self.table().row(name, place))

        others = range(max(0, number - _STAND_IN_REACH), min(len(self), number + _STAND_IN_REACH))
        for other in sorted(others, key=lambda other: abs(other - number)):
            if (found := row(other)) is not None and np.isfinite(found).all():
                return found.copy(), other > 0 and np.array_equal(found, row(0))
        return np.zeros(self.description.columns[name][1], np.float32), False


_DAMAGED = "The recording may be damaged."


def _describe(group: h5py.Group) -> tuple[Sensing, Description, bool, int]:
    """With whether it has raw frames, and the number of frames, on which the columns outvote a damaged one."""
    hdf5.verify(group["sensing"])
    sensing = Sensing.from_parts(read_parts(group["sensing"]))
    grey, shapes = (sensing.channels, sensing.exposures), {}
    for name in Description.of_format_1(grey).columns:
        with suppressed(*hdf5.DAMAGE):
            shapes[name] = group[name].shape[0], group[name].shape[1:]
    if "description" in group or "checksum" in group["sensing"].attrs:
        description = Description.parse(read_text(group["description"]))
    elif fitting := [shape for _, shape in shapes.values() if shape in (grey, (3, *grey))]:
        description = Description.of_format_1(fitting[0])
    else:
        raise ValueError("its readings do not fit its patterns")
    largest = max(math.prod(shape) for _, shape in description.columns.values())
    check_limit("The size of a frame in bytes", 4 * largest, MAX_ARRAY_BYTES, _DAMAGED)
    check_limit(
        "The number of frames", count := median_low(length for length, _ in shapes.values()), MAX_FRAMES, _DAMAGED
    )
    return sensing, description, "raw" in group, count


def _completed(values: Any, known: BoolArray, usual: Any) -> tuple[Any, bool]:
    """With the rows that are not `known` filled in along straight lines, and whether the known ones lie on one line.

    `usual` is two rows that give the slope when too few are known.
    """
    numbers, places = np.arange(len(values)), np.flatnonzero(known)
    if len(places) < 2:
        start = values[places[0]] - places[0] * (usual[1] - usual[0]) if len(places) else usual[0]
        return (start + np.multiply.outer(numbers, usual[1] - usual[0])).astype(values.dtype), False
    first, last = places[[0, -1]]
    slope = (values[last] - values[first]) / (last - first)
    line = values[first] + np.multiply.outer(numbers - first, slope)
    even = bool(np.allclose(line[known], values[known], rtol=1e-12, atol=1e-9))
    if not known.all():
        line[first:last] = scipy.interpolate.make_interp_spline(places, values[known], 1, check_finite=False)(
            numbers[first:last]
        )
        values[~known] = (np.rint(line) if values.dtype.kind == "i" else line)[~known]
    return values, even
