"""Follows the markers through a detector's readings, and has a spoilt block shown again."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Self

import numpy as np

from ..arrays import BoolArray, FloatArray
from ..events import LOG, Flag
from ..interfaces import Detector, Readings, Timing, VideoModulator
from ..playlist import Playlist
from ..receiving import Receiver, joined, no_triggers, part_of
from ..sync import check_times
from .evidence import Differences, Levels, sampled, separation
from .markers import VideoCycle, pictures_of

_MOST_TRIES, _MOST_SEARCHES, _SEARCHES_IN_THE_DARK = 10, 6, 3
# Of the detector's range.
_FLAT = 0.01


class Follower:
    """A block is right if its marker comes on time, and no picture in it reads like the one before.

    A dropped frame brings the marker early, and a repeated one makes it late. Both together leave two pictures that
    read alike. Some pictures do so by right, and they are believed once they have done so twice running.
    """

    evenly_spaced, sees_slips, room = False, True, math.inf
    """As for a `Receiver`, whose place it takes. It restarts the detector by itself."""

    def __init__(
        self,
        modulator: VideoModulator,
        detector: Detector,
        playlist: Playlist,
        timing: Timing,
        now_s: Callable[[], float],
    ) -> None:
        """For the list that is loaded."""
        self._modulator, self._detector, self._timing, self._now_s = modulator, detector, timing, now_s
        self._schedule = VideoCycle.of(modulator.limits, playlist.bits, len(playlist), timing)
        self._per_picture = self._schedule.per_picture
        self._levels = Levels()
        self._differences: dict[int, Differences] = {}
        """Of each block, as it was last seen."""
        self._attempts, self._faint, self.fault = 0, False, Flag.NONE
        self.rewound()

    def rewound(self) -> Self:
        """Back at the start of the list. The devices start with the next `take`."""
        self._next_block, self.clock_s = 0, self._now_s()
        self._spare: Readings | None = None
        self._before: FloatArray | None = None
        """The last picture of the last marker, or None while the place is lost."""
        return self

    def take(self, count: int, waiting: Callable[[], object]) -> Iterator[Readings]:
        """The next readings of the list, which loops. After a `fault` some may be lacking, and it must be rewound."""
        self._waiting, self.fault = waiting, Flag.NONE
        while count:
            # In the dark every pattern reads the same, so any readings will do.
            found = self._spare or (self._take(self._per_picture) if self.fault is Flag.DARK else self._next())
            if not found:
                return
            batch, self._spare = part_of(found, slice(count)), part_of(found, slice(count, None))
            count -= len(batch)
            yield batch

    def _next(self) -> Readings | None:
        schedule, number = self._schedule, self._next_block
        if isinstance(found := self._with_retakes(number), Flag):
            self.fault = found
            return self._take(self._per_picture) if found is Flag.DARK else None
        self._next_block = (number + 1) % len(schedule.blocks)
        # The last picture may be padded.
        return part_of(found, slice(schedule.count - schedule.blocks[number].start * self._per_picture))

    def _with_retakes(self, number: int) -> Readings | Flag:
        for _ in range(_MOST_TRIES):
            if self._before is None and (fault := self._find_place(number)):
                return fault
            if readings := self._block(number):
                return readings
            LOG.info("Block %d of the video was spoilt, or is in doubt, so it is shown again.", number)
            self._before = None
        # A trace of light can show the preamble, and be too little for the markers.
        return Flag.DARK if self._faint else Flag.OUT_OF_STEP

    def _find_place(self, number: int) -> Flag:
        """Starts afresh at this block. The devices restart, in case a trigger was lost or readings have piled up."""
        modulator, detector, per_picture = self._modulator, self._detector, self._per_picture
        brightness: list[float] = []
        for search in range(1, _MOST_SEARCHES + 1):
            self._attempts += 1
            code = self._schedule.preamble(self._attempts)
            modulator.stop()
            detector.arm(self._timing, None)
            modulator.start(loop=True)
            self._receiver = Receiver(detector, self._timing, max(self.clock_s, self._now_s()))
            modulator.present(pictures_of(code), self._schedule.cycle(number))
            recent: list[FloatArray] = []
            # The preamble may be spoilt, but then there is light in the first block or its marker.
            late = 2 * modulator.latency_s / self._schedule.picture_s + 2
            for _ in range(int(late) + 2 * len(code) + len(self._schedule.blocks[number])):
                if not (picture := self._take(per_picture)):
                    break
                recent = [*recent, sampled(picture.values, per_picture)[0]][-len(code) :]
                brightness += recent[-1].mean(1).tolist()
                self._faint = bool(np.ptp(brightness) < _FLAT * detector.limits.full_scale)
                least, mean = separation(np.array(recent), code) if len(recent) == len(code) else (0.0, 0.0)
                if least > 0.5 * mean > 0:
                    self._mark(np.array(recent), code)
                    return Flag.NONE
            if self._receiver.room == detector.limits.capacity:
                raise no_triggers()
            if search == _SEARCHES_IN_THE_DARK and self._faint:
                return Flag.DARK
        return Flag.OUT_OF_STEP

    def _block(self, number: int) -> Readings | None:
        length, code, per_picture = len(self._schedule.blocks[number]), self._schedule.marker(number), self._per_picture
        if not (readings := self._take((length + len(code)) * per_picture)):
            return None
        seen = sampled(readings.values, per_picture)
        if late := not self._levels.shows(seen[length:], code):
            if not (more := self._take(per_picture)):
                return None
            readings = joined([readings, more])
            seen = sampled(readings.values, per_picture)
        end = length + late
        assert readings.times_s is not None
        assert readings.failed is not None
        assert self._before is not None
        if readings.failed.any() or check_times(readings.times_s) or not self._levels.shows(seen[end:], code):
            return None
        if any(self._levels.shows(seen[at : at + len(code)], code) for at in range(max(0, end - 2), end)):
            # Either the marker came early and a pattern took its place, or a pattern looks like it.
            self._schedule = replace(self._schedule, variant=self._schedule.variant + 1)
            return None
        differences = self._levels.differences(np.concatenate([self._before[None], seen[: end + 1]]))
        self._mark(seen[end:], code)
        pictures, before = np.arange(end), self._differences.get(number)
        if late:
            if (pair := differences.repeat(before)) is None:
                return None
            pictures = np.delete(pictures, min(pair, end - 1))
        else:
            self._differences[number] = differences
            if differences.newly_alike(before):
                return None
        return part_of(readings, np.add.outer(pictures * per_picture, np.arange(per_picture)).ravel())

    def _mark(self, seen: FloatArray, code: BoolArray) -> None:
        self._levels.learn(seen, code)
        self._before = seen[-1]

    def _take(self, count: int) -> Readings | None:
        """None if the detector falls silent first."""
        batches = list(self._receiver.take(count, self._waiting))
        self.clock_s = self._receiver.clock_s
        return joined(batches) if sum(map(len, batches)) == count else None
