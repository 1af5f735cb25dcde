"""The tracking processor."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from ...core import Frame, InputError, Processor, Sensing, Shape, corrected
from ..integral import IntegralImage, IntegralImages
from ..reconstruction import Reconstruction
from .box import Box
from .supervisor import DEFAULT_TRACKER, TRACKERS, TrackSupervisor

_MOST_UNKNOWN = 0.3


@dataclass(frozen=True, eq=False)
class Track:
    box: Box
    """Where the target is, or was last seen."""
    status: Literal["tracked", "lost", "skipped"]
    """A frame is skipped when its readings of the target cannot be trusted."""
    confidence: float
    """From 0 to 1."""
    integral: IntegralImage


class Tracking(Processor[Frame, Track]):
    """Follows what lies in `box` (x, y, w, h) in the first frame that is not skipped.

    It works from the integral image of one linear step, or else from the pictures of a reconstruction `method`.
    The `options` are the tracker's own.
    """

    needs_continuity = True

    def __init__(
        self,
        box: Sequence[float],
        tracker: str | None = None,
        method: str | Reconstruction | None = None,
        **options: Any,
    ) -> None:
        self._first = Box.checked(box)
        self.tracker = (tracker or DEFAULT_TRACKER).lower()
        self._make = TRACKERS.bind(self.tracker, options, supplied=3)
        self._integrals = IntegralImages()
        self._reconstruction = Reconstruction(method) if isinstance(method, str) else method
        self._shape: Shape | None = None
        self._supervisor: TrackSupervisor | None = None

    def process(self, frame: Frame) -> Track:
        self._check_shape(frame.sensing.shape)
        if self._reconstruction is None:
            integral = self._integrals.process(frame)
        else:
            integral = IntegralImage.of(self._reconstruction.process(corrected(frame).grey()))
        box = self._first if self._supervisor is None else self._supervisor.box
        if _unknown_share(integral, box) > _MOST_UNKNOWN:
            self.gap(1)
            return Track(box, "skipped", 0.0, integral)
        if self._supervisor is None:
            self._supervisor = TrackSupervisor(integral, box, _detail_px(frame.sensing), self._make)
        else:
            self._supervisor.follow(integral)
        return Track(
            self._supervisor.box, "lost" if self._supervisor.lost else "tracked", self._supervisor.confidence, integral
        )

    def gap(self, missed: int) -> None:
        if self._supervisor is not None:
            self._supervisor.miss(missed)

    def _check_shape(self, shape: Shape) -> None:
        if self._shape is None:
            self._first.check_inside(shape)
            self._shape = shape
        if shape != self._shape:
            raise InputError(
                f"The pictures change size from {self._shape[0]}x{self._shape[1]} to {shape[0]}x{shape[1]}, so the box "
                "no longer fits them. Start again from a new box; in a recording, take one segment with `segment`."
            )


def _unknown_share(integral: IntegralImage, box: Box) -> float:
    if integral.unknown is None:
        return 0.0
    return float(integral.unknown[box.slices(integral.shape)].mean())


def _detail_px(sensing: Sensing) -> float:
    return math.sqrt(max(sensing.block[0] * sensing.block[1] / sensing.exposures, 1))
