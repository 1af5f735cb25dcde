"""Finds whatever moves before a still camera, and follows each object under a number of its own."""

import math
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import compress, count

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse.csgraph import connected_components

from ...core import FloatArray, Frame, Instant
from ..reconstruction import Reconstruction
from .background import Background, Patch
from .box import Box
from .processor import Objects, Status, Stepping, Track
from .steps import Step, Steps

# To count as an object, a patch must have changed within this time, and be seen this often at the least strength.
_RECENT_S, _SIGHTINGS = 0.25, 2
_FEWEST_PICTURES = 4
# An object that is not seen keeps its number for this long, or for the longer time while another hides it.
_PATIENCE_S, _HIDDEN_S = 0.5, 3.0
_VELOCITY_S = 0.2
# An object is sought within its own size of where it should be, and this many sizes further for each second.
_SIZES_PER_S = 6.0
_TOUCHING_DETAILS = 1.0
_MOST_OBJECTS = 64


@dataclass(eq=False)
class _Mover:
    box: Box
    seen_s: float
    strength: float
    velocity: FloatArray = field(default_factory=lambda: np.zeros(2))
    """Pixels a second, down and across."""
    sightings: int = 1
    number: int = 0
    status: Status = "tracked"

    @property
    def is_known(self) -> bool:
        """Whether it has been seen for long enough to trust its velocity."""
        return bool(self.number) and self.sightings > 3 * _SIGHTINGS

    def expected(self, time_s: float) -> Box:
        return Box.around(self.box.centre + self.velocity * (time_s - self.seen_s), (self.box.h, self.box.w))

    def move_to(self, patch: Patch, time_s: float) -> None:
        elapsed_s = max(time_s - self.seen_s, 1e-9)
        share = max(1 / self.sightings, -math.expm1(-elapsed_s / _VELOCITY_S))
        self.velocity += share * (np.subtract(patch.box.centre, self.box.centre) / elapsed_s - self.velocity)
        self.box, self.strength, self.seen_s, self.status = patch.box, patch.strength, time_s, "tracked"
        self.sightings += 1


class Detection(Stepping[Objects]):
    """It needs no first box. An object that rests for several seconds becomes part of the background.

    While objects overlap they are `unsure`, and are taken to go on as they were. One that is not seen is left out.
    """

    def __init__(self, method: str | Reconstruction | None = None) -> None:
        super().__init__(method)
        self._method, self._numbers = method, count(1)
        self._background: Background | None = None
        self._recent = deque[tuple[float, FloatArray]]()
        self._movers: list[_Mover] = []
        self._known = 0

    def learn(self, samples: Iterable[Frame | Instant]) -> None:
        """Takes its first background from these, which should be spread over the recording."""
        pictures, steps = [], Steps(self._method)
        for sample in samples:
            step = (steps.of_frame(sample) if isinstance(sample, Frame) else steps.of_instant(sample))[-1]
            if step.integral.unknown is None or not step.integral.unknown.all():
                self._background = self._background or Background(step)
                pictures.append(self._background.picture(step))
        if self._background is not None:
            self._background.start_from(pictures)
            self._known = len(pictures)

    def step(self, step: Step, missed: int) -> Objects:
        integral, time_s = step.integral, step.time_s
        if integral.unknown is not None and integral.unknown.all():
            skipped = {
                each.number: Track(each.box, "skipped", 0.0, integral, time_s) for each in self._movers if each.number
            }
            return Objects(skipped, integral, time_s)
        background = self._background = self._background or Background(step)
        picture, recent = background.picture(step), self._recent
        if recent and time_s <= recent[-1][0]:
            # Frames that were made apart all start at 0.
            time_s = recent[-1][0] + step.period_s
        while len(recent) > 1 and recent[1][0] <= time_s - _RECENT_S:
            recent.popleft()
        recent.append((time_s, picture))
        self._known += 1
        if self._known > _FEWEST_PICTURES:
            patches = sorted(background.patches(picture), key=lambda patch: -patch.strength)[:_MOST_OBJECTS]
            self._follow(self._joined(patches, time_s, step.detail_px), time_s, step.detail_px)
        for mover in self._movers:
            if (
                not mover.number
                and mover.strength >= max(1, _SIGHTINGS / mover.sightings)
                and background.change(recent[0][1], picture, mover.box) > 0.5
            ):
                mover.number = next(self._numbers)
        background.learn(picture, time_s, step.period_s)
        tracks = {
            each.number: Track(each.expected(time_s), each.status, 1 - 0.5 / each.strength, integral, step.time_s)
            for each in self._movers
            if each.number and each.status != "lost"
        }
        return Objects(dict(sorted(tracks.items())), integral, step.time_s)

    def _joined(self, patches: list[Patch], time_s: float, detail_px: float) -> list[Patch]:
        """An object's dark and light parts are separate patches. They are joined, unless known objects are passing."""
        boxes = np.reshape([patch.box for patch in patches], (-1, 4))
        starts, stops = boxes[:, :2], boxes[:, :2] + boxes[:, 2:]
        gaps = np.maximum(starts[:, None] - stops, starts - stops[:, None]).max(2)
        groups, found = connected_components(gaps < _TOUCHING_DETAILS * detail_px)[1], []
        for own in (groups == group for group in np.unique(groups)):
            corner, parts = starts[own].min(0), list(compress(patches, own))
            whole = Box(*corner.tolist(), *(stops[own].max(0) - corner).tolist())
            inside = [
                each for each in self._movers if each.is_known and _holds(whole, each.expected(time_s), detail_px)
            ]
            found += parts if _are_passing(inside, whole) else [Patch(whole, parts[0].strength)]
        return found

    def _follow(self, patches: list[Patch], time_s: float, detail_px: float) -> None:
        movers, costs = self._movers, np.zeros((len(self._movers), len(patches)))
        expected = [mover.expected(time_s) for mover in movers]
        for row, (mover, box) in enumerate(zip(movers, expected, strict=True)):
            reach = np.hypot((box.h, box.w), detail_px) * (
                1 + _SIZES_PER_S * min(time_s - mover.seen_s, _PATIENCE_S) / mover.sightings**0.5
            )
            costs[row] = [np.linalg.norm(np.subtract(each.box.centre, box.centre) / reach) for each in patches]
            # Those that have a number choose first.
            costs[row] = np.where(costs[row] < 1, costs[row] + (not mover.number), np.inf)
        hidden = np.zeros(len(movers), bool)
        free = set(range(len(patches)))
        for place, patch in enumerate(patches):
            inside = [
                row
                for row, box in enumerate(expected)
                if movers[row].is_known and _holds(patch.box, box, detail_px / 2) and costs[row].argmin() == place
            ]
            if _are_passing([movers[row] for row in inside], patch.box):
                hidden[inside], costs[inside], costs[:, place] = True, np.inf, np.inf
                free.remove(place)
        for mover, is_hidden in zip(movers, hidden, strict=True):
            mover.status = "unsure" if is_hidden else "lost"
        for row, place in zip(*linear_sum_assignment(np.minimum(costs, 1e3)), strict=True):
            if np.isfinite(costs[row, place]):
                movers[row].move_to(patches[place], time_s)
                free.remove(place)
        patience_s = {"tracked": 0.0, "unsure": _HIDDEN_S, "lost": _PATIENCE_S}
        self._movers = [each for each in movers if time_s - each.seen_s <= patience_s[each.status] * bool(each.number)]
        self._movers += [
            _Mover(patches[place].box, time_s, patches[place].strength)
            for place in sorted(free)
            if patches[place].strength > 1
        ]


def _are_passing(movers: list[_Mover], place: Box) -> bool:
    """Whether they will soon have parted again."""
    apart = np.ptp([each.velocity for each in movers], axis=0).max() * _HIDDEN_S if movers else 0
    return bool(apart > 2 * max(place.w, place.h))


def _holds(outer: Box, inner: Box, margin_px: float) -> bool:
    """Whether the centre of one lies in the other."""
    return bool(np.all(np.abs(np.subtract(outer.centre, inner.centre)) < np.divide((outer.h, outer.w), 2) + margin_px))
