"""Follows a target through integral images with any tracker: notices when it is lost, and finds it again."""

import math
from collections.abc import Callable

import numpy as np

from ...core import Registry
from ..integral import IntegralImage
from .appearance import Appearance
from .box import Box
from .compressive import FastCompressive
from .correlation import Correlation
from .interface import Candidate, ImageScale, Tracker
from .opencv import Csrt, Kcf
from .steps import USUAL_STEP_S
from .struck import Struck

TRACKERS = Registry[Tracker](
    "tracker",
    "muxcam.trackers",
    {"correlation": Correlation, "struck": Struck, "fct": FastCompressive, "kcf": Kcf, "csrt": Csrt},
)
DEFAULT_TRACKER = "correlation"

# A target is lost below the first confidence, sought elsewhere below the second, and found again above the third.
_KEPT = 0.5
_DOUBTED = 0.65
_REGAINED = 0.77
_BRIEF_STEPS = 5
_MOMENTUM, _VELOCITY_RATE = 0.6, 0.5
# Very slow or fast frames are probably of a scene that is slow or fast too.
_PACES = (0.1, 2.0)
_LEAST_INSIDE = 0.4


class TrackSupervisor:
    """`box` is where the target was last seen. Nothing is learnt while it is `lost`.

    `detail_px` is the side of the square that one reading stands for: 1 for an ordinary picture.
    """

    def __init__(
        self,
        integral: IntegralImage,
        box: Box,
        detail_px: float,
        make: Callable[..., Tracker],
        period_s: float = USUAL_STEP_S,
    ) -> None:
        self.box, self.lost, self.confidence = box, False, 1.0
        self._image_scale, self._unseen = ImageScale.of(integral, box, detail_px, _pace(period_s)), 0
        self._appearance = Appearance(integral, box, self._image_scale)
        self._tracker = make(integral, box, self._image_scale)
        self._velocity = np.zeros(2)
        """In pixels for each usual step."""
        self.is_sure = True
        """False from the first doubt until the target looks as it did at the start."""

    def miss(self, frames: int) -> None:
        """The target has had this many more frames in which to move."""
        self._unseen += frames

    def follow(self, integral: IntegralImage, period_s: float = USUAL_STEP_S) -> None:
        pace = _pace(period_s)
        ahead = np.add(self.box.centre, _MOMENTUM * pace * self._velocity)
        found, self.confidence = self._judged(integral, Box.around(ahead, (self.box.h, self.box.w)))
        needed, unseen = _KEPT, self._unseen * pace
        if self.lost:
            # Back where it was, the target needs less proof than a look-alike elsewhere.
            needed = _REGAINED if self._jumped(found.box) or unseen > _BRIEF_STEPS else _DOUBTED
        if unseen or self.confidence < _DOUBTED:
            hint = self._appearance.search(integral, self.box, self._side_px() * (1 + (unseen + pace - 1) / 2))
            rival, confidence = self._judged(integral, hint)
            if confidence > max(self.confidence, _REGAINED):
                found, self.confidence = rival, confidence
        self.lost = self.confidence < needed
        if self.confidence < _DOUBTED:
            self.is_sure = False
        elif not self.is_sure and self.confidence > _REGAINED:
            self.is_sure = self._appearance.is_as_at_first(integral, found.box)
        if self.lost:
            self._unseen, self._velocity = self._unseen + 1, np.zeros(2)
            return
        moved = np.subtract(found.box.centre, self.box.centre) * (not self._unseen)
        self._velocity += self._image_scale.rate(_VELOCITY_RATE) * (moved / pace - self._velocity)
        self.box, self._unseen = found.box, 0
        self._tracker.learn(integral, found)
        self._appearance.learn(integral, found.box)

    def _judged(self, integral: IntegralImage, near: Box) -> tuple[Candidate, float]:
        box, strength, _ = found = self._tracker.find(integral, near)
        if box.share_inside(integral.shape) < _LEAST_INSIDE:
            return found, 0.0
        likeness = max(self._appearance.likeness(integral, box), 0.0)
        confidence = likeness**0.75 if strength is None else math.sqrt(likeness * min(max(strength, 0), 1))
        return found, confidence / 2 if self._jumped(box) and self._appearance.is_scenery(integral, box) else confidence

    def _jumped(self, box: Box) -> bool:
        return math.dist(box.centre, self.box.centre) > self._side_px() / 2

    def _side_px(self) -> float:
        return math.sqrt(self._image_scale.extent(self.box).prod())


def _pace(period_s: float) -> float:
    return float(np.clip(period_s / USUAL_STEP_S, *_PACES))
