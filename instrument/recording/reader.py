"""Reads a recording one frame at a time, so that it may be larger than memory."""

import json
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import h5py
import numpy as np

from ..arrays import FloatArray
from ..errors import InputError
from ..frame import Flag, Frame
from ..limits import MAX_FRAME_READINGS, MAX_FRAMES, check_limit
from ..patterns import PatternSet
from .journal import JournaledFile
from .layout import FORMAT, FORMAT_VERSION, Raw, read_patterns, read_sensing, read_whole

if TYPE_CHECKING:
    from ...calibration import Calibration


class Segment:
    """Frames that share their settings."""

    def __init__(self, group: h5py.Group, path: Path) -> None:
        self._group, self._path = group, path
        self.sensing = read_sensing(group["sensing"])
        self.settings: dict[str, Any] = json.loads(group["settings"][()])
        self._readings, self._variance = group["readings"], group["variance"]
        check_limit("The number of frames", len(self._readings), MAX_FRAMES, "The recording may be damaged.")
        self.flags, self.times_s, self.indices = (read_whole(group[name]) for name in ("flags", "times_s", "index"))
        self.colour = self._readings.ndim == 4
        self.has_raw = "raw" in group
        size = self.sensing.channels * self.sensing.exposures
        check_limit("The number of readings in a frame", size, MAX_FRAME_READINGS, "The recording may be damaged.")
        expected = (len(self), *[3] * self.colour, self.sensing.channels, self.sensing.exposures)
        if not self._readings.shape == self._variance.shape == expected:
            raise ValueError("its readings do not fit its patterns")

    def __len__(self) -> int:
        return len(self.flags)

    @cached_property
    def patterns(self) -> PatternSet | None:
        with _reading(self._path):
            return read_patterns(self._group["patterns"]) if "patterns" in self._group else None

    @cached_property
    def calibration(self) -> "Calibration | None":
        from ...calibration import Calibration

        with _reading(self._path):
            return Calibration.read(self._group["calibration"]) if "calibration" in self._group else None

    def frame(self, number: int) -> Frame:
        with _reading(self._path):
            readings, variance = self._readings[number], self._variance[number]
        flags, index = Flag(int(self.flags[number])), int(self.indices[number])
        return Frame(self.sensing, readings, variance, self.times_s[number], flags, index).with_gaps_flagged()

    def all_on_frame(self, number: int) -> FloatArray:
        """The detector's own view with all mirrors on. Only if `has_raw`."""
        with _reading(self._path):
            return np.asarray(self._group["raw"][number, -1, 0])

    def raw(self, number: int) -> Raw:
        """Only if `has_raw`."""
        with _reading(self._path):
            return Raw(*(self._group[name][number] for name in ("raw", "raw_times_s", "raw_faults")))


class Recording:
    """A sequence of frames. Opening one runs no code from it."""

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        if not self.path.is_file():
            raise InputError(f"There is no recording at {self.path}.")
        if not h5py.is_hdf5(self.path):
            raise InputError(
                f"{self.path} is not a muxcam recording, or is damaged. Make one from pictures with muxcam sense, or "
                "from readings with muxcam import."
            )
        with ExitStack() as stack:
            disk = stack.enter_context(self.path.open("rb"))
            with _reading(self.path):
                file = stack.enter_context(h5py.File(JournaledFile(disk), "r"))
                self._check_format(file)
                self.created = str(file.attrs["created"])
                self.segments = [Segment(file[f"segments/{n}"], self.path) for n in range(len(file["segments"]))]
            self._starts = [0, *accumulate(map(len, self.segments))]
            if not len(self):
                raise InputError(f"{self.path} holds no frames.")
            self._stack = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __len__(self) -> int:
        return self._starts[-1]

    def __getitem__(self, number: int) -> Frame:
        segment, within = self.locate(number)
        return segment.frame(within)

    def __iter__(self) -> Iterator[Frame]:
        return (self[number] for number in range(len(self)))

    def locate(self, number: int) -> tuple[Segment, int]:
        """The segment that holds a frame, and the frame's place in it."""
        number = range(len(self))[number]
        place = bisect_right(self._starts, number) - 1
        return self.segments[place], number - self._starts[place]

    def numbers(self, segment: int | None = None) -> range:
        """The frames of one segment, or of all."""
        if segment is None:
            return range(len(self))
        if not 0 <= segment < len(self.segments):
            raise InputError(f"{self.path} has segments 0 to {len(self.segments) - 1}, not {segment}.")
        return range(self._starts[segment], self._starts[segment + 1])

    @property
    def flagged(self) -> dict[int, Flag]:
        flags = np.concatenate([segment.flags for segment in self.segments])
        return {int(number): Flag(int(flags[number])) for number in np.flatnonzero(flags)}

    def flagged_in(self, numbers: range) -> dict[int, Flag]:
        return {number: flags for number, flags in self.flagged.items() if number in numbers}

    @property
    def fps(self) -> float:
        first = self.segments[0].times_s
        period_s = float(np.median(np.diff(first[:, 0])) if len(first) > 1 else first[0, 1] - first[0, 0])
        return 1 / period_s if period_s > 0 else 25.0

    def close(self) -> None:
        self._stack.close()

    def _check_format(self, file: h5py.File) -> None:
        kind = str(file.attrs.get("format", ""))
        if kind != FORMAT:
            advice = (
                f"It is a {kind}." if kind.startswith("muxcam") else "To bring in your own readings, use muxcam import."
            )
            raise InputError(f"{self.path} is not a muxcam recording. {advice}")
        self.format_version = int(file.attrs["format_version"])
        if self.format_version > FORMAT_VERSION:
            raise InputError(
                f"{self.path} has format {self.format_version}, and this muxcam reads up to {FORMAT_VERSION}. "
                "Upgrade muxcam."
            )


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (OSError, KeyError, ValueError, RuntimeError, TypeError) as error:
        raise InputError(f"{path} is damaged, cut short, or not a muxcam recording: {error}") from error
