"""From frames at any rate, to projections at a model's own. Short gaps are bridged, and longer ones end a window."""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from ...core import FloatArray, Frame, Instant, Instants, Sensing
from ...core.video.passes import Passes
from ...core.video.shot import Snapshot
from ...patterns import PatternSet
from ..reconstruction import Reconstruction
from .projection import Projector, to_cells

LONGEST_BRIDGE = 4
"""In frames."""
LOWEST_RATE = 0.45
"""Of a model's own. Below it, actions are often misread."""
# In the model's frames: a pass this long is followed reading by reading, and no frame counts as longer than the second.
_SLOW_PASS, _LONGEST_FRAME = 1.5, 8.0
_SAME_RATE = 0.02
# Limbs need detail more than speed. Snapshots flicker with their patterns, so each adds only a share of its news.
_MOVE_PX, _SNAPSHOT_SHARE = 0.7, 0.6
# Snapshots are soft if their detail is this much coarser than that of the model's patterns.
_SOFT = 1.25

Picture = FloatArray | None
"""In cells. None stands for a gap that is too long to bridge."""


class Pacer:
    """With `fps` None, every frame gives one picture. Unless it is `live`, a schedule's pictures come seconds late."""

    def __init__(self, patterns: PatternSet, cell: int, fps: float | None, live: bool) -> None:
        self._patterns, self._cell, self._fps, self._live = patterns, cell, fps, live
        self.sensing: Sensing | None = None
        self.place = 0.0
        """Of the latest frame, counted in pictures."""
        self.rate = math.inf
        """Of the frames, as a share of `fps`."""
        self.is_soft = False
        """Whether the pictures are snapshots from a slow camera, which show less than a whole pass does."""
        self._projector: Projector | None = None
        self._instants: Instants | None = None
        self._passes, self._missed, self._given = Passes(), 0, 0
        self._time_s: float | None = None
        self._known: tuple[float, FloatArray] | None = None
        self._seen: tuple[FloatArray, FloatArray] | None = None
        """The running mean of the snapshots, and the sum of its changes where the scene moved."""

    def miss(self, frames: int) -> None:
        self._missed += frames

    def add(self, frame: Frame) -> list[Picture]:
        """The pictures that this completes."""
        self.sensing, length_s = frame.sensing.bank, float(np.ptp(frame.times_s))
        if frame.schedule_fps:
            self._instants, self._missed = self._instants or Instants(self._fps or frame.schedule_fps, self._live), 0
            return [picture for instant in self._instants.add(frame) for picture in self.add_instant(instant)]
        time_s = frame.moment_s
        before = self.place
        self._advance(time_s, frame.is_timed)
        if self._fps and length_s * self._fps > _SLOW_PASS and Passes.suit(frame):
            if not self._passes.add(frame):
                return []
            places = range(math.floor(before) + 1, math.floor(self.place) + 1) if self._passes.follows else [self.place]
            seen = (
                self._passes.at(time_s - (self.place - place) / self._fps, 1 / self._fps, _MOVE_PX) for place in places
            )
            return [
                each for one, place in zip(seen, places, strict=True) for each in self._paced(self._cells(one), place)
            ]
        self._projector = self._projector or Projector(frame.sensing, self._patterns, self._cell)
        return self._paced(self._projector(frame), self.place)

    def add_instant(self, instant: Instant) -> list[Picture]:
        source = instant.source
        self.sensing = source.sensing.bank
        self._advance(instant.times_s[0], True)
        self.rate = min(self.rate, (source.schedule_fps or math.inf) / (self._fps or 1e-9))
        if (seen := instant.snapshot(_MOVE_PX)) is None and instant.estimates:
            picture = Reconstruction("linear").process(instant.frame().grey())
            seen = Snapshot(source.sensing.pad(picture), 1.0)
        return self._paced(seen and self._cells(seen), self.place)

    def flush(self) -> list[Picture]:
        instants: Iterator[Instant] = self._instants.flush() if self._instants else iter(())
        return [picture for instant in instants for picture in self.add_instant(instant)]

    def _advance(self, time_s: float, is_timed: bool) -> None:
        before, self._time_s, skipped = self._time_s, time_s, self._missed
        self._missed = 0
        if before is not None:
            step = (time_s - before) * self._fps / (1 + skipped) if self._fps and is_timed and time_s > before else 1
            self.rate = 1 / step
            self.place += (1 + skipped) * (1 if abs(step - 1) < _SAME_RATE else min(step, _LONGEST_FRAME))

    def _cells(self, seen: Snapshot) -> FloatArray:
        assert self.sensing is not None
        now = to_cells(self.sensing.crop(seen.canvas), self._cell)
        last, total = self._seen or (now, np.nan_to_num(now))
        change, self.is_soft = (
            _SNAPSHOT_SHARE * np.nan_to_num(now - last),
            seen.detail_px > _SOFT * self._patterns.rate**-0.5,
        )
        last = np.where(np.isnan(last), now, last + change)
        if seen.moving is not None:
            moving = np.zeros(self.sensing.grid, np.float32)
            moving[*self.sensing.positions.T] = seen.moving
            # A snapshot spreads a block's motion a little way into its neighbours.
            spread = cv2.resize(moving, self.sensing.canvas_shape[::-1])
            change *= (2 * to_cells(self.sensing.crop(spread), self._cell)).clip(0, 1)
        self._seen = last, total + change
        return self._seen[1]

    def _paced(self, picture: Picture, place: float) -> list[Picture]:
        if picture is None:
            return []
        before, earlier = self._known or (place, picture)
        self._known, pictures = (place, picture), list[Picture]()
        if place - before > (LONGEST_BRIDGE + 1) * max(1, 1 / self.rate) + 1e-6:
            pictures += [None] * (math.ceil(place) - self._given)
            self._given = math.ceil(place)
        elif 0 < place - before < 1 - _SAME_RATE:
            # Frames that come faster than the model's are averaged, which lowers their noise.
            picture = earlier + np.float32(place - before) * (picture - earlier)
            self._known = place, picture
        elif place == before:
            pictures, self._given = [None] * (math.ceil(place) - self._given), math.ceil(place)
        while self._given <= place + 1e-6:
            share = np.float32((self._given - before) / (place - before) if place > before else 1)
            pictures.append(picture if share == 1 else earlier + share * (picture - earlier))
            self._given += 1
        return pictures


def slow_rate_warning(rate: float, fps: float) -> str:
    """For frames at this share of a model's `fps`. It is empty if they are fast enough."""
    if rate >= LOWEST_RATE:
        return ""
    return (
        f"The frames come at {rate * fps:.3g} a second, and this model needs {LOWEST_RATE * fps:.3g} or more, so its "
        f"answers are unreliable. Use muxcam acquire --fps {fps:.3g}."
    )
