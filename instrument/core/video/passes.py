"""Snapshots between the passes of fixed patterns, as soon as each pass is in."""

from dataclasses import replace

import numpy as np

from ..assessment import assess
from ..frame import Frame
from ..linear import completed
from ..matrices import DenseMatrix
from .shot import Series, Snapshot
from .snapshot import snapshot

# In a longer pass, the readings of one moment see too few of the patterns.
_MOST_EXPOSURES = 72
# The mean square change of a channel's readings from pass to pass, over what noise gives.
_CHANGED = 4.0


class Passes:
    """It keeps the latest two. They serve for any moment from the middle of one to the middle of the other."""

    def __init__(self) -> None:
        self._frames: list[Frame] = []
        self.has_moved = False
        """Whether the scene has yet been seen to move within a pass."""

    @staticmethod
    def suit(frame: Frame) -> bool:
        sensing = frame.sensing
        is_short = isinstance(sensing.matrix, DenseMatrix) and sensing.exposures <= _MOST_EXPOSURES
        return is_short and frame.offsets_s is not None and frame.is_timed and not sensing.coarse

    @property
    def follows(self) -> bool:
        """Whether the latest pass came straight after another."""
        return len(self._frames) == 2

    def add(self, frame: Frame) -> bool:
        """Returns whether it can be used. Its patterns must `suit`."""
        before, found, self._frames = self._frames[-1:], assess(frame), []
        frame = completed(
            replace(frame, readings=found.steady, flags=frame.flags | found.flags, references=None).grey()
        )
        if not frame.trusted.all():
            return False
        self.has_moved |= found.findings.moving_share > 0
        self._frames = [
            each
            for each in before
            if each.sensing == frame.sensing and abs(frame.times_s[0] - each.times_s[1]) < np.ptp(frame.times_s) / 4
        ] + [frame]
        return True

    def at(self, time_s: float, period_s: float, move_px: float) -> Snapshot:
        first, last = self._frames[0], self._frames[-1]
        parts = [
            Series(each.sensing.rows, each.exposure_times_s, each.readings, each.uncertainty()) for each in self._frames
        ]
        moving = np.square(last.readings - first.readings).mean(1) > _CHANGED * 2 * last.uncertainty().mean(1)
        return snapshot(last.sensing.bank, Series.joined(parts), time_s, period_s, move_px)._replace(moving=moving)
