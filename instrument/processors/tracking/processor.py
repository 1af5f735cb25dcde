"""The tracking processor."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from ...arrays import Shape
from ...errors import InputError
from ...frame import Frame
from ...sensing import Sensing
from ..base import Processor
from ..integral import IntegralImage, IntegralImages
from ..reconstruction import Reconstruction
from .box import Box
from .pursuit import DEFAULT_TRACKER, Pursuit, check_tracker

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
    """

    needs_continuity = True

    def __init__(
        self, box: Sequence[float], tracker: str | None = None, method: str | Reconstruction | None = None
    ) -> None:
        self._first = Box.checked(box)
        self.tracker = (tracker or DEFAULT_TRACKER).lower()
        check_tracker(self.tracker)
        self._integrals = IntegralImages()
        self._reconstruction = Reconstruction(method) if isinstance(method, str) else method
        self._shape: Shape | None = None
        self._pursuit: Pursuit | None = None

    def process(self, frame: Frame) -> Track:
        self._check_shape(frame.sensing.shape)
        if self._reconstruction is None:
            integral = self._integrals.process(frame)
        else:
            integral = IntegralImage.of(self._reconstruction.process(frame.grey()))
        box = self._first if self._pursuit is None else self._pursuit.box
        if _unknown_share(integral, box) > _MOST_UNKNOWN:
            self.gap(1)
            return Track(box, "skipped", 0.0, integral)
        if self._pursuit is None:
            self._pursuit = Pursuit(integral, box, _detail_px(frame.sensing), self.tracker)
        else:
            self._pursuit.follow(integral)
        return Track(self._pursuit.box, "lost" if self._pursuit.lost else "tracked", self._pursuit.confidence, integral)

    def gap(self, missed: int) -> None:
        if self._pursuit is not None:
            self._pursuit.miss(missed)

    def _check_shape(self, shape: Shape) -> None:
        if self._shape is None:
            self._first.check_inside(shape)
            self._shape = shape
        if shape != self._shape:
            raise InputError(
                f"The pictures change size from {self._shape[0]}x{self._shape[1]} to {shape[0]}x{shape[1]}, so the box "
                "no longer fits them. Start again from a new box; in a recording, take one segment with --segment."
            )


def _unknown_share(integral: IntegralImage, box: Box) -> float:
    if integral.unknown is None:
        return 0.0
    return float(integral.unknown[box.slices(integral.shape)].mean())


def _detail_px(sensing: Sensing) -> float:
    return math.sqrt(max(sensing.block[0] * sensing.block[1] / sensing.exposures, 1))
