"""A subject may be larger or quicker than those that a model learnt from, so its pictures are scaled to fit."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

from ...core import FloatArray, Shape
from .bank import SEARCH, Bank, Match

ZOOMS = (1.0, 0.82, 1.22, 0.67, 1.5)
SPEEDS = (1.0, 0.8, 1.25)
# A scale must fit better by this share, for each step of a fifth away from that of the training clips.
_ZOOM_COST, _SPEED_COST = 0.03, 0.08
_STEP = math.log(1.22)


class Scale(NamedTuple):
    """The subject's size and speed, against the training clips'."""

    zoom: float = 1.0
    speed: float = 1.0


class SubjectWindow:
    """One subject in pictures (T, H, W), about the cell `near`."""

    def __init__(self, bank: Bank, pictures: FloatArray, near: Shape) -> None:
        self.bank, self.pictures, self.near = bank, pictures, near
        self._matches: dict[Scale, Match] = {}

    @property
    def energy(self) -> float:
        return float(np.square(np.diff(self.pictures, axis=0)).sum())

    def possible(self, scale: Scale) -> Scale:
        """A short window has too few pictures to be sped up."""
        return scale if len(self._times(scale.speed)) >= self.bank.frames else scale._replace(speed=1.0)

    def match(self, scale: Scale) -> Match:
        if scale not in self._matches:
            self._matches[scale] = self.bank.match(*self._scaled(scale)[:2])
        return self._matches[scale]

    def merit(self, scale: Scale) -> float:
        """The filters' response, as if they had been scaled to the subject and then to a norm of 1."""
        if self.possible(scale) != scale:
            return 0.0
        # A high power counts the few filters that fit, and not the many that do not.
        response = float(np.sum(self.match(scale).peaks.clip(0) ** 8) ** (1 / 8)) * scale.zoom / scale.speed
        return response * (
            1 - (_ZOOM_COST * abs(math.log(scale.zoom)) + _SPEED_COST * abs(math.log(scale.speed))) / _STEP
        )

    def boxes(self, scale: Scale, action: int) -> FloatArray:
        """(T, 4): x, y, width and height in pixels, in each picture."""
        pictures, near, corner = self._scaled(scale)
        found = self.bank.locate(pictures, near, action) * scale.zoom + np.append(corner[::-1], (0, 0)) * self.bank.cell
        places, times = np.arange(len(self.pictures)), self._times(scale.speed)
        return np.column_stack([np.interp(places, times, column) for column in found.T])

    def _times(self, speed: float) -> FloatArray:
        """Of the scaled pictures among the given ones. They end together."""
        last = len(self.pictures) - 1
        return np.asarray(last - speed * np.arange(int(last / speed) + 1)[::-1])

    def _scaled(self, scale: Scale) -> tuple[FloatArray, Shape, FloatArray]:
        """The pictures, the subject's cell in them, and their corner in the given ones."""
        pictures, (zoom, speed) = self.pictures, scale
        if scale == Scale():
            return pictures, self.near, np.zeros(2)
        sides = np.minimum(pictures.shape[1:], np.multiply(SEARCH * zoom, self.bank.reach)).astype(int)
        top, left = corner = np.clip(self.near - sides // 2, 0, pictures.shape[1:] - sides)
        part, times = pictures[:, top : top + sides[0], left : left + sides[1]], self._times(speed)
        below = np.minimum(times.astype(int), len(part) - 2)
        part = part[below] + (times - below).astype(np.float32)[:, None, None] * (part[below + 1] - part[below])
        kind = cv2.INTER_AREA if zoom > 1 else cv2.INTER_CUBIC
        scaled = np.array([cv2.resize(each, None, fx=1 / zoom, fy=1 / zoom, interpolation=kind) for each in part])
        row, col = ((self.near - corner) / zoom).astype(int).tolist()
        return scaled, (row, col), corner


def best_scale(windows: Sequence[SubjectWindow]) -> Scale:
    """First the size, and then the speed."""

    def best(scales: Iterable[Scale]) -> Scale:
        return max(scales, key=lambda scale: sum(window.merit(scale) for window in windows))

    zoom = best(map(Scale, ZOOMS)).zoom
    return best(Scale(zoom, speed) for speed in SPEEDS)


def paired(earlier: Sequence[SubjectWindow], later: Sequence[SubjectWindow]) -> list[int | None]:
    """For each later subject, which of the earlier it is. As many as can be are paired, the nearest together."""
    places: list[int | None] = [None] * len(later)
    distances = np.reshape([math.dist(a.near, b.near) for a in later for b in earlier], (len(later), len(earlier)))
    for row, col in zip(*linear_sum_assignment(distances), strict=True):
        places[row] = int(col)
    return places
