"""What trackers look at: integral images, each with its time. A slow pass of a moving scene gives several."""

import math
from typing import NamedTuple

import numpy as np

from ...core import Frame, InputError, Instant, Sensing, Shape, corrected
from ...core.video.passes import Passes
from ...core.video.shot import Snapshot
from ..integral import IntegralImage, IntegralImages
from ..reconstruction import Reconstruction

USUAL_STEP_S = 1 / 30
"""The trackers' settings are for pictures that lie this far apart."""
_MOST_STEPS = 8
# A snapshot trades some of its detail for speed.
_MOVE_PX, _SOFTER = 5.0, 1.7


class Step(NamedTuple):
    integral: IntegralImage
    detail_px: float
    """The side of the square that one reading stands for."""
    time_s: float
    period_s: float
    """The time until the next, if none is skipped."""


class Steps:
    """By one linear step from the readings, or else from the pictures of a reconstruction `method`."""

    def __init__(self, method: str | Reconstruction | None = None) -> None:
        self._integrals = IntegralImages()
        self._reconstruction = Reconstruction(method) if isinstance(method, str) else method
        self._shape: Shape | None = None
        self._passes = Passes()

    def of_frame(self, frame: Frame) -> list[Step]:
        """Up to the middle of its pass, from the middle of the one before."""
        sensing, length_s = self._checked(frame.sensing), float(np.ptp(frame.times_s))
        middle_s = frame.moment_s
        if steps := self._between_passes(frame, middle_s):
            return steps
        if self._reconstruction is None:
            integral = self._integrals.process(frame)
        else:
            integral = IntegralImage.of(self._reconstruction.process(corrected(frame).grey()))
        detail_px = math.sqrt(max(sensing.block[0] * sensing.block[1] / sensing.exposures, 1))
        return [Step(integral, detail_px, middle_s, length_s * frame.is_timed or USUAL_STEP_S)]

    def of_instant(self, instant: Instant) -> list[Step]:
        if self._reconstruction is not None or (seen := instant.snapshot(_MOVE_PX)) is None:
            return self.of_frame(instant.frame())
        start_s, end_s = instant.times_s
        return [_step(self._checked(instant.source.sensing), seen, start_s, end_s - start_s)]

    def _between_passes(self, frame: Frame, middle_s: float) -> list[Step]:
        """None until the scene has moved within a pass, since a whole pass of a still scene is sharper."""
        length_s, passes = float(np.ptp(frame.times_s)), self._passes
        count = min(round(length_s / USUAL_STEP_S), _MOST_STEPS, frame.sensing.exposures // 2)
        if self._reconstruction or count < 2 or not (passes.suit(frame) and passes.add(frame) and passes.has_moved):
            return []
        period_s = length_s / count
        times_s = middle_s - period_s * np.arange(count if passes.follows else 1)[::-1]
        return [_step(frame.sensing, passes.at(at_s, period_s, _MOVE_PX), at_s, period_s) for at_s in times_s.tolist()]

    def _checked(self, sensing: Sensing) -> Sensing:
        shape = self._shape = self._shape or sensing.shape
        if shape != sensing.shape:
            raise InputError(
                f"The pictures change size from {shape[0]}x{shape[1]} to {sensing.shape[0]}x{sensing.shape[1]}, so the "
                "box no longer fits them. Start again from a new box; in a recording, take one segment with `segment`."
            )
        return sensing


def _step(sensing: Sensing, seen: Snapshot, time_s: float, period_s: float) -> Step:
    return Step(IntegralImage.of(sensing.reflectance(seen.canvas)), _SOFTER * seen.detail_px, time_s, period_s)
