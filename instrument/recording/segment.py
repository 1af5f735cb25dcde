"""Frames that share their settings."""

import json
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from statistics import median_low
from typing import Any, TypeVar

import h5py
import numpy as np
from scipy.interpolate import make_interp_spline

from ...calibration import Calibration, hdf5
from ..arrays import BoolArray, FloatArray
from ..errors import InputError
from ..frame import Flag, Frame
from ..limits import MAX_FRAME_READINGS, MAX_FRAMES, check_limit
from ..patterns import PatternSet
from ..sensing import Sensing
from .columns import Table
from .layout import COLUMN_TYPES, RAW, Raw, read_patterns, read_sensing, read_whole
from .source import Source

T = TypeVar("T")
_FRAME_PARTS = ("readings", "variance", "times_s", "flags", "index")
_STAND_IN_REACH = 2048


class Segment:
    """A frame that is partly lost is flagged as damaged, unless the other frames leave no doubt of what was there."""

    def __init__(self, source: Source, place: str | int) -> None:
        self.source, self._place = source, place
        self.found: dict[str, dict[int, int]] = defaultdict(dict)
        """For each column, the address of any chunk that `repair` has found by searching."""
        self._table: Table | None = None
        self.sensing, self.colour, self.has_raw, count = source.read(lambda: _describe(source.group(place)))
        self._shape = (*[3] * self.colour, self.sensing.channels, self.sensing.exposures)
        (self.flags, _), times_s, indices = source.read(
            lambda: [self.table().whole(name, count) for name in ("flags", "times_s", "index")],
            lambda columns: all(known.all() for _, known in columns),
        )
        self.times_s, self._even_times = _completed(*times_s, np.array([[0, 1], [1, 2]]) / 25)
        self.indices, self._even_indices = _completed(*indices, np.arange(2))
        self._verdicts = np.full(count, -1, np.int16)
        with suppress(InputError):
            # Read now, so that it outlasts the file.
            _ = self.settings

    def __len__(self) -> int:
        return len(self.flags)

    @cached_property
    def settings(self) -> dict[str, Any]:
        return self._part("settings", lambda dataset: json.loads(read_whole(dataset).item())) or {}

    @cached_property
    def patterns(self) -> PatternSet | None:
        return self._part("patterns", read_patterns)

    @cached_property
    def calibration(self) -> Calibration | None:
        return self._part("calibration", Calibration.read)

    def table(self) -> Table:
        """Only within `source.read`."""
        if self._table is None or self._table.file is not self.source.file:
            self._table = Table(self.source, self._place, self._shape, self.found)
        return self._table

    def frame(self, number: int) -> Frame:
        """If its readings are lost, they are NaN."""
        frame = self.surviving_frame(number) or Frame(
            self.sensing,
            np.full(self._shape, np.nan, np.float32),
            np.full(self._shape, np.inf, np.float32),
            self.times_s[number].copy(),
            Flag.DAMAGED,
            int(self.indices[number]),
        )
        self._verdicts[number] = frame.flags
        return frame

    def surviving_frame(self, number: int) -> Frame | None:
        """None if its readings are lost."""
        readings, variance, times_s, stored, index = self.source.read(
            lambda: [self.table().row(name, number) for name in _FRAME_PARTS],
            lambda rows: all(row is not None for row in rows),
        )
        if readings is None:
            return None
        flags, certain = Flag(0 if stored is None else int(stored)), True
        if variance is None:
            variance, certain = self._stand_in_variance(number)
            variance = variance + (np.inf if flags else 0)
        certain &= stored is not None or bool(np.isfinite(variance).all())
        certain &= (times_s is not None or self._even_times) and (index is not None or self._even_indices)
        return Frame(
            self.sensing,
            readings.copy(),
            variance.copy(),
            np.array(self.times_s[number] if times_s is None else times_s),
            flags if certain else flags | Flag.DAMAGED,
            int(self.indices[number] if index is None else index),
        ).with_gaps_flagged()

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
            return Raw(*rows)

        return self.source.read(read)

    def _part(self, name: str, read: Callable[[Any], T]) -> T | None:
        def checked() -> T | None:
            if name not in (group := self.table().group):
                return None
            hdf5.verify(group[name])
            return read(group[name])

        return self.source.read(checked)

    def _stand_in_variance(self, number: int) -> tuple[FloatArray, bool]:
        """The nearest good frame's, and whether it is one number that the first frame has too."""

        def variance(place: int) -> Any:
            return self.source.read(lambda: self.table().row("variance", place))

        others = range(max(0, number - _STAND_IN_REACH), min(len(self), number + _STAND_IN_REACH))
        for other in sorted(others, key=lambda other: abs(other - number)):
            if (found := variance(other)) is not None and np.isfinite(found).all():
                return found, other > 0 and np.ptp(found) == 0 and np.array_equal(found, variance(0))
        return np.zeros(self._shape, np.float32), False


_DAMAGED = "The recording may be damaged."


def _describe(group: h5py.Group) -> tuple[Sensing, bool, bool, int]:
    """Its sensing, whether it is in colour and has raw frames, and their number. The columns outvote a damaged one."""
    hdf5.verify(group["sensing"])
    sensing = read_sensing(group["sensing"])
    check_limit("The number of readings in a frame", sensing.channels * sensing.exposures, MAX_FRAME_READINGS, _DAMAGED)
    shapes = {}
    for name in COLUMN_TYPES:
        with suppress(*hdf5.DAMAGE):
            shapes[name] = group[name].shape[0], group[name].shape[1:]
    grey = (sensing.channels, sensing.exposures)
    fitting = [row for name in ("readings", "variance") if (row := shapes.get(name, (0, ()))[1]) in (grey, (3, *grey))]
    if not fitting:
        raise ValueError("its readings do not fit its patterns")
    count = median_low(length for length, _ in shapes.values())
    check_limit("The number of frames", count, MAX_FRAMES, _DAMAGED)
    return sensing, fitting[0] != grey, "raw" in group, count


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
        line[first:last] = make_interp_spline(places, values[known], 1, check_finite=False)(numbers[first:last])
        values[~known] = (np.rint(line) if values.dtype.kind == "i" else line)[~known]
    return values, even
