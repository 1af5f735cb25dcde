"""Reads a recording one frame at a time, so that it may be larger than memory."""

from bisect import bisect_right
from collections.abc import Iterator
from contextlib import ExitStack, closing
from itertools import accumulate
from pathlib import Path

import h5py
import numpy as np

from ....calibration import hdf5
from ...core import Closeable, Flag, Frame, InputError, suppressed
from ...core.frame import SCENE_STEP
from ..output import RECORDING_SUFFIXES
from .layout import FORMAT, FORMAT_VERSION
from .segment import Segment
from .source import DamagedError, Source


class Recording(Closeable):
    """A sequence of frames: those that the file held when it was opened. Opening one runs no code from it.

    A frame that cannot be read is flagged as damaged, and its readings are NaN.
    """

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        with ExitStack() as stack:
            source = stack.enter_context(closing(open_source(self.path)))
            try:
                self.format_version = check_format(source)
                self.created = source.read(lambda: str(source.file.attrs["created"]))
                self.segments = [Segment(source, name) for name in source.read(lambda: segment_names(source.file))]
            except DamagedError as error:
                raise DamagedError(f"{error} muxcam repair saves what can still be read.") from error
            self._starts = [0, *accumulate(map(len, self.segments))]
            if not len(self):
                raise InputError(f"{self.path} holds no frames.")
            self._stack = stack.pop_all()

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

    def scene_frames(self, segment: int | None = None) -> Iterator[Frame]:
        """Of one segment, or of all. Frames with no clock, or of a frozen simulated scene, are marked as steps."""
        for number in self.numbers(segment):
            frame, settings = self[number], self.locate(number)[0].settings
            frozen = settings.get("frozen", "simulator" in settings.get("bench", {}))
            unclocked = settings.get("source") == "import" and frame.offsets_s is None
            yield frame.at(**{SCENE_STEP: frame.index}) if frozen or unclocked else frame

    @property
    def flagged(self) -> dict[int, Flag]:
        """The flags of each frame that has any. Finding damage takes one pass through the frames not yet read."""
        return self.flagged_in(self.numbers())

    def flagged_in(self, numbers: range) -> dict[int, Flag]:
        """The flags of those of these frames that have any, by frame number."""
        return {
            start + within: flags
            for segment, start in zip(self.segments, self._starts, strict=False)
            for within, flags in segment.flagged(
                range(len(segment))[max(0, numbers.start - start) : max(0, numbers.stop - start)]
            ).items()
        }

    @property
    def fps(self) -> float:
        """Frames a second, from the times of the first segment. It is 25 if they have none."""
        first = self.segments[0].times_s
        period_s = float(np.median(np.diff(first[:, 0])) if len(first) > 1 else first[0, 1] - first[0, 0])
        return 1 / period_s if period_s > 0 else 25.0

    def close(self) -> None:
        """Close the file."""
        self._stack.close()


def is_recording(path: Path) -> bool:
    """It may yet be damaged. Other HDF5 files have no attribute `format`."""
    with suppressed(OSError), h5py.File(path, locking=False) as file:
        return "format" in file.attrs
    return path.suffix.lower() in RECORDING_SUFFIXES


def open_source(path: Path) -> Source:
    if not path.is_file():
        raise InputError(f"There is no recording at {path}.")
    if not h5py.is_hdf5(path):
        raise InputError(
            f"{path} is not a muxcam recording, or is damaged. Make one from pictures with muxcam sense, or "
            "from readings with muxcam import."
        )
    return Source(path)


def check_format(source: Source) -> int:
    """Gives the version."""
    attributes, has_segments = source.read(lambda: (dict(source.file.attrs), "segments" in source.file))
    if not str(attributes.get("format")).startswith("muxcam") or "format_version" not in attributes:
        raise (DamagedError if has_segments else InputError)(
            f"{source.path} is not a muxcam recording. To bring in your own readings, use muxcam import."
        )
    return source.read(lambda: hdf5.check_format(attributes, [FORMAT], FORMAT_VERSION, source.path, InputError))


def segment_names(file: h5py.File) -> list[str]:
    segments = file["segments"]
    # One more than it has names for is enough to show that some are lost.
    count = np.clip(segments.attrs.get("count", 0), len(segments), len(segments) + 1)
    return [f"segments/{number}" for number in range(count)]
