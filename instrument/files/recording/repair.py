"""Saves every frame that can still be read from a damaged recording."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

import numpy as np

from ...core import Flag, InputError, Progress, ignore, suppressed
from ..output import Target, destination
from .layout import Raw, Setup
from .reader import check_format, open_source, segment_names
from .search import find_lost_chunks, group_addresses
from .segment import Segment
from .source import DamagedError, Source
from .writer import Recorder

T = TypeVar("T")


@dataclass
class Repair:
    """Frames are numbered as in the damaged file, less any segments that were lost whole."""

    saved: int = 0
    lost: list[int] = field(default_factory=list)
    """Their readings are gone, so they were left out."""
    doubtful: list[int] = field(default_factory=list)
    """Their readings are whole, but their variance or time is a neighbour's. They are flagged as damaged."""
    notes: list[str] = field(default_factory=list)
    """What else was lost."""


def repair(path: Path | str, output: Target, force: bool = False, progress: Progress = ignore) -> Repair:
    """Writes a new recording, and leaves the damaged one as it is."""
    output, report = destination(output, force), Repair()
    output.guard.protect([path])
    with closing(open_source(Path(path))) as source, Recorder(output) as recorder:
        segments = list(_segments(source, report.notes))
        done, total = 0, sum(map(len, segments))
        for place, segment in enumerate(segments):
            find_lost_chunks(segment)
            setup, raws = _setup(segment, place, report.notes), _raws(segment, place, report.notes)
            for number in range(len(segment)):
                frame, raw = segment.surviving_frame(number), next(raws, None)
                if frame is None:
                    report.lost.append(done)
                else:
                    report.doubtful += [done] * (Flag.DAMAGED in frame.flags)
                    recorder.write(frame, setup, raw, commit=False)
                progress("repair", done := done + 1, total)
    if not recorder.saved:
        raise InputError(" ".join([f"No frame of {path} can be read.", *report.notes]))
    return replace(report, saved=recorder.saved)


def _segments(source: Source, notes: list[str]) -> Iterator[Segment]:
    names: list[str] = []
    with suppressed(DamagedError):
        check_format(source)
        names = source.read(lambda: segment_names(source.file))
    addresses = [address for address in group_addresses(source) if _opens(source, address)]
    places: Sequence[str | int] = names if sum(_opens(source, name) for name in names) >= len(addresses) else addresses
    for number, place in enumerate(places):
        try:
            yield Segment(source, place)
        except InputError as error:
            notes.append(f"Segment {number} is lost, as its readings mean nothing without its patterns. {error}")


def _opens(source: Source, place: str | int) -> bool:
    with suppressed(DamagedError):
        return source.read(lambda: "sensing" in source.group(place))
    return False


def _setup(segment: Segment, place: int, notes: list[str]) -> Setup:
    def part(name: str, read: Callable[[], T]) -> T | None:
        try:
            return read()
        except InputError:
            notes.append(f"Segment {place} has lost its {name}. Pictures do not need that.")
            return None

    return Setup(
        part("settings", lambda: segment.settings) or {},
        part("signed patterns", lambda: segment.patterns),
        part("calibration", lambda: segment.calibration),
        part("notes", lambda: segment.notes) or {},
    )


def _raws(segment: Segment, place: int, notes: list[str]) -> Iterator[Raw]:
    """One for each frame, or none. In place of a lost one comes a blank whose passes are marked as missing."""

    def read(number: int) -> Raw | None:
        with suppressed(InputError):
            return segment.raw(number)
        return None

    numbers = range(len(segment) * segment.has_raw)
    example, noted = next(filter(None, map(read, numbers)), None), False
    for number in numbers:
        if (raw := read(number)) is None and not noted:
            notes.append(f"Segment {place} has lost raw frames, first that of its frame {number}.")
            noted = True
        if example is None:
            return
        yield raw or Raw(0 * example.frames, example.times_s, np.full_like(example.faults, Flag.MISSING_READINGS))
