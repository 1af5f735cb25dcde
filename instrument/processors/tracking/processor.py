"""The processors that follow objects from given boxes."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from ...core import Frame, Instant, Processor
from ..integral import IntegralImage
from ..reconstruction import Reconstruction
from .box import Box
from .interface import Tracker
from .steps import Step, Steps
from .supervisor import DEFAULT_TRACKER, TRACKERS, TrackSupervisor

_MOST_UNKNOWN = 0.3
Result = TypeVar("Result")
Status = Literal["tracked", "unsure", "lost", "skipped"]


@dataclass(frozen=True, eq=False)
class Track:
    """One object in one frame."""

    box: Box
    """Where the target is, or was last seen."""
    status: Status
    """`unsure` is still followed, but may be the wrong thing. `skipped` readings could not be trusted."""
    confidence: float
    """From 0 to 1."""
    integral: IntegralImage
    time_s: float = 0.0
    """The moment that the box is for, from the start of the run."""


@dataclass(frozen=True, eq=False)
class Objects:
    """Any number of objects in one frame."""

    tracks: Mapping[int, Track]
    """By each one's number, which it keeps. Numbers count from 1."""
    integral: IntegralImage
    time_s: float


class Stepping(Processor[Frame, Result]):
    """Turns each frame or instant into steps, and gives the result of the last."""

    needs_continuity = True

    def __init__(self, method: str | Reconstruction | None) -> None:
        self._steps, self._missed = Steps(method), 0

    def process(self, frame: Frame) -> Result:
        return self._through(self._steps.of_frame(frame))

    def process_instant(self, instant: Instant) -> Result:
        return self._through(self._steps.of_instant(instant))

    def gap(self, missed: int) -> None:
        self._missed += missed

    @abstractmethod
    def step(self, step: Step, missed: int) -> Result:
        """`missed` frames were skipped just before it."""

    def _through(self, steps: list[Step]) -> Result:
        missed, self._missed = self._missed, 0
        return [self.step(step, missed * (step is steps[0])) for step in steps][-1]


class Tracking(Stepping[Track]):
    """Follows what lies in `box` (x, y, w, h) in the first frame that is not skipped.

    It works from the integral image of one linear step, or else from the pictures of a reconstruction `method`.
    The `options` are the tracker's own.
    """

    def __init__(
        self,
        box: Sequence[float],
        tracker: str | None = None,
        method: str | Reconstruction | None = None,
        **options: Any,
    ) -> None:
        super().__init__(method)
        self._first = Box.checked(box)
        self.tracker = (tracker or DEFAULT_TRACKER).lower()
        self._make: Callable[..., Tracker] = TRACKERS.bind(self.tracker, options, supplied=3)
        self._supervisor: TrackSupervisor | None = None

    def step(self, step: Step, missed: int) -> Track:
        integral, supervisor = step.integral, self._supervisor
        if supervisor is None:
            self._first.check_inside(integral.shape)
        box = self._first if supervisor is None else supervisor.box
        is_unknown = (
            integral.unknown is not None and integral.unknown[box.slices(integral.shape)].mean() > _MOST_UNKNOWN
        )
        if supervisor is not None:
            supervisor.miss(missed + int(is_unknown))
        if is_unknown:
            return Track(box, "skipped", 0.0, integral, step.time_s)
        if supervisor is None:
            supervisor = self._supervisor = TrackSupervisor(integral, box, step.detail_px, self._make, step.period_s)
        else:
            supervisor.follow(integral, step.period_s)
        status: Status = "lost" if supervisor.lost else "tracked" if supervisor.is_sure else "unsure"
        return Track(supervisor.box, status, supervisor.confidence, integral, step.time_s)


class SeveralTracking(Stepping[Objects]):
    """As `Tracking`, for each of the `boxes`. They share the integral images."""

    def __init__(
        self,
        boxes: Sequence[Sequence[float]],
        tracker: str | None = None,
        method: str | Reconstruction | None = None,
        **options: Any,
    ) -> None:
        super().__init__(method)
        self._each = [Tracking(box, tracker, **options) for box in boxes]

    def step(self, step: Step, missed: int) -> Objects:
        tracks = {number: each.step(step, missed) for number, each in enumerate(self._each, 1)}
        return Objects(tracks, step.integral, step.time_s)
