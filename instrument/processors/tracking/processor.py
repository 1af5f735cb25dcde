"""The tracking processor."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from ...frame import Frame
from ..base import Processor
from ..integral import IntegralImage, IntegralImages
from .box import Box, Tracker
from .opencv import Csrt, Kcf

_TRACKERS: dict[str, Callable[[IntegralImage, Box, float], Tracker]] = {"kcf": Kcf, "csrt": Csrt}
TRACKERS = tuple(_TRACKERS)
DEFAULT_TRACKER = "csrt"


@dataclass(frozen=True, eq=False)
class Track:
    box: Box
    status: Literal["tracked", "lost", "skipped"]
    confidence: float
    integral: IntegralImage


class Tracking(Processor[Frame, Track]):
    needs_continuity = True

    def __init__(self, box: Sequence[float], tracker: str | None = None, method: str | None = None) -> None:
        self._box = Box(*box)
        self._box.check_size()
        self.tracker = tracker or DEFAULT_TRACKER
        self._integrals = IntegralImages()
        self._tracker: Tracker | None = None

    def process(self, frame: Frame) -> Track:
        integral = self._integrals.process(frame)
        if self._tracker is None:
            self._box.check_inside(integral.shape)
            self._tracker = _TRACKERS[self.tracker](integral, self._box, float(integral.picture().max()))
            return Track(self._box, "tracked", 1.0, integral)
        found = self._tracker.find(integral, self._box)
        self._box = found or self._box
        return Track(self._box, "tracked" if found else "lost", float(bool(found)), integral)
