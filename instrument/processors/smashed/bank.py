"""A bank of action filters, and what it finds in a window of pictures."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...core import FloatArray, IntArray, Shape
from .features import SIDELOBE, pooled
from .filters import View, in_views
from .motion import find_motion, separated
from .recognition import box_scale
from .responses import Correlator, cut

SEARCH = 2.5
"""The side of the area that is searched about the motion, in filters."""
_BOX_ROOM = 1.8
"""The rectangle of the box rule, in subjects: a filter's size at one instant."""


class Match(NamedTuple):
    """How the filters respond to one window."""

    features: FloatArray
    """(2, 73, k), whatever the subject's contrast."""
    strength: float
    """The RMS of the filters' peaks, in the units of the pictures."""
    peaks: FloatArray
    """(k,): each filter's highest response, in those units."""


@dataclass(frozen=True, eq=False)
class Bank:
    filters: FloatArray
    """(k, frames, h, w): MACH filters of changes from frame to frame, in cells. Height and width are odd."""
    actions: IntArray
    """(k,): each filter's action."""
    paths: FloatArray
    """(k, frames + 1, 4): the subject's row and column from the filter's centre, and its height and width, in cells."""
    cell: int
    """Pixels along the side of a cell."""
    views: tuple[View, ...] = (View(),)
    either_sign: bool = True
    """A dark subject on a bright ground counts the same as a bright one on a dark ground."""
    least_change: float = 0.0
    """That counts as motion, as a share of the picture's brightest cell."""

    @property
    def frames(self) -> int:
        """The fewest pictures that give a response."""
        return int(self.filters.shape[1]) + 1

    @property
    def window(self) -> int:
        """The pictures in a full window, over which each filter slides by its own length."""
        return 2 * int(self.filters.shape[1])

    @property
    def size(self) -> Shape:
        return self.filters.shape[2], self.filters.shape[3]

    @property
    def reach(self) -> Shape:
        """The size of the filters in the largest of their views."""
        return self._in_views.shape[3], self._in_views.shape[4]

    def motion(self, pictures: FloatArray) -> Shape | None:
        return find_motion(pictures, self.size, self.least_change)

    def subjects(self, pictures: FloatArray, recent: int = 0) -> list[tuple[FloatArray, Shape]]:
        """For each subject that moves, the strongest first: the pictures with the others held still, and its place.

        With `recent`, it must move in that many pictures at the end.
        """
        near = self.motion(pictures[-recent:])
        if near is None or len(parts := separated(pictures)) < 2:
            return [] if near is None else [(pictures, near)]
        found = [(part, own) for part in parts if (own := self.motion(part[-recent:])) is not None]
        return found or [(pictures, near)]

    def match(self, pictures: FloatArray, near: Shape) -> Match:
        """For a window (T, H, W), from the view and sign that fit best.

        The pyramid is centred on the subject, not on the frame, so that it describes the action and not the place.
        """
        responses, _ = self._respond(self._correlator, pictures, near)
        view, sign, peaks = self._best_view(responses)
        responses = responses[:, :, :, view]
        steps = responses.shape[2]
        strength = max(float(np.sqrt(np.mean(peaks**2))), 1e-30)
        middle = responses[:, :, max(steps // 2 - 1, 0) : steps // 2 + 1] * (sign / strength)
        centre = np.unravel_index(np.sum(middle.clip(0) ** 4, (2, 3)).argmax(), middle.shape[:2])
        rows, cols = (4 * max(side // 5, 1) + 2 * reach for side, reach in zip(self.size, SIDELOBE, strict=False))
        mirrored = self.views[view].mirrored
        part = cut(responses, (int(centre[0]) - rows // 2, int(centre[1]) - cols // 2 + mirrored), (rows, cols))
        times = np.pad(np.rint(np.linspace(0, steps - 1, 4 * -(-steps // 4))).astype(int), SIDELOBE[2], "edge")
        return Match(pooled((part[:, ::-1] if mirrored else part).take(times, 2) * (sign / strength)), strength, peaks)

    def locate(self, pictures: FloatArray, near: Shape, action: int) -> FloatArray:
        """(T, 4): the subject's x, y, width and height in pixels in each picture, from one action's filters."""
        responses, corner = self._respond(self._by_action[action], pictures, near)
        view, sign, _ = self._best_view(responses)
        responses, matrix = sign * responses[:, :, :, view], self.views[view].matrix[::-1, ::-1]
        paths = self.paths[self.actions == action]
        sums = np.zeros((len(pictures), 5))
        for step in range(responses.shape[2]):
            row, col, best = map(int, np.unravel_index(responses[:, :, step].argmax(), responses[:, :, step].shape))
            centres = paths[best, :, :2] @ matrix.T + np.add(corner, (row, col)) + 0.5
            sizes = _BOX_ROOM * paths[best, :, 2:] @ np.abs(matrix).T
            sizes *= box_scale(responses[:, :, step, best], (row, col), sizes.mean(0))
            # Every response that covers a picture has a say in its box, and the strongest have nearly all of it.
            weight = max(float(responses[row, col, step, best]), 1e-30) ** 8
            sums[step : step + self.frames] += weight * np.column_stack([centres, sizes, np.ones(self.frames)])
        centres, sizes = np.split(self.cell * sums[:, :4] / sums[:, 4:], 2, 1)
        return np.hstack([(centres - sizes / 2)[:, ::-1], sizes[:, ::-1]])

    @cached_property
    def _in_views(self) -> FloatArray:
        return in_views(self.filters, self.views)

    @cached_property
    def _correlator(self) -> Correlator:
        return Correlator(np.concatenate(self._in_views))

    @cached_property
    def _by_action(self) -> dict[int, Correlator]:
        return {int(a): Correlator(np.concatenate(self._in_views[:, self.actions == a])) for a in set(self.actions)}

    def _respond(self, correlator: Correlator, pictures: FloatArray, near: Shape) -> tuple[FloatArray, Shape]:
        """Responses (rows, cols, steps, views, k) about `near`, and their first cell. A wide field costs no more."""
        shape = np.minimum(pictures.shape[1:], np.multiply(SEARCH, correlator.filters.shape[2:])).astype(int)
        top, left = np.clip(near - shape // 2, 0, pictures.shape[1:] - shape)
        responses = correlator(np.diff(pictures[:, top : top + shape[0], left : left + shape[1]], axis=0))
        return responses.reshape(*responses.shape[:3], len(self.views), -1), (int(top), int(left))

    def _best_view(self, responses: FloatArray) -> tuple[int, int, FloatArray]:
        """The view and the sign with the highest peaks, and each filter's peak there."""
        highest = responses.max((0, 1)).max(0)
        peaks = np.array([highest, -responses.min((0, 1)).min(0)] if self.either_sign else [highest], np.float64)
        # A high power counts the few filters that fit, and not the many that do not.
        negative, view = np.unravel_index(np.sum(peaks**8, -1).argmax(), (len(peaks), len(self.views)))
        return int(view), -1 if negative else 1, peaks[negative][view]
