"""A still camera's background, learnt from the pictures themselves, and the patches that differ from it."""

from typing import NamedTuple

import cv2
import numpy as np

from ...core import FloatArray
from .box import Box
from .steps import Step

_SAMPLES = 33
# A sample is kept at least this often, so an object that rests for half of 33 such times becomes background.
_LONGEST_GAP_S = 0.4
_CELLS_PER_DETAIL, _LEAST_CELL_PX, _MOST_CELLS = 4, 2.0, 200
# A patch must differ by this many of its usual deviations, plus this share of the picture's range.
_DEVIATIONS, _LEAST_CONTRAST = 5.0, 0.04
# Of a patch's own peak: where its edge is.
_EDGE = 0.45
# A sharp object rings, by up to this share of its peak, and this many details away.
_RINGING, _RINGING_DETAILS = 0.25, 2.5
# Of the least that counts: an object that is known already is followed down to this.
_FAINT = 0.65
_GAIN_SHARE = 0.25


class Patch(NamedTuple):
    box: Box
    strength: float
    """Its peak, as a multiple of the least that counts."""


class Background:
    """The median of pictures from the last seconds, on a coarse grid. A lamp may change them all alike."""

    def __init__(self, first: Step) -> None:
        self._shape = first.integral.shape
        cell_px = max(first.detail_px / _CELLS_PER_DETAIL, _LEAST_CELL_PX, max(self._shape) / _MOST_CELLS)
        self._grid = max(1, round(self._shape[0] / cell_px)), max(1, round(self._shape[1] / cell_px))
        self._around = np.ones((2 * round(_RINGING_DETAILS * first.detail_px / cell_px) + 1,) * 2, np.uint8)
        self._samples: list[FloatArray] = []
        self._gap_s, self._due_s = 0.0, -np.inf
        self._median: FloatArray = np.zeros(self._grid)
        self._limit = self._median + np.inf

    def picture(self, step: Step) -> FloatArray:
        """On the grid, at the background's brightness. Unknown pixels are as the background."""
        integral = step.integral
        picture = cv2.GaussianBlur(integral.resample(np.divide(self._shape, 2), self._shape, self._grid), (0, 0), 1.0)
        if (lit := np.abs(self._median) > _GAIN_SHARE * np.abs(self._median).max()).any():
            picture /= float(np.median(picture[lit] / self._median[lit])) or 1
        if integral.unknown is not None and self._samples:
            unknown = cv2.resize(integral.unknown.astype(np.float32), self._grid[::-1], interpolation=cv2.INTER_AREA)
            picture = np.where(cv2.dilate(unknown, np.ones((5, 5))) > 0, self._median, picture)
        return np.asarray(picture, np.float32)

    def learn(self, picture: FloatArray, time_s: float, period_s: float) -> None:
        """The first pictures are all kept, and then ever fewer."""
        if time_s < self._due_s:
            return
        if len(self._samples) == _SAMPLES:
            is_young = self._gap_s < _LONGEST_GAP_S
            self._samples = self._samples[::2] if is_young else self._samples[1:]
            self._gap_s = max(self._gap_s, period_s) * (1 + is_young)
        self._samples.append(picture)
        self._due_s = time_s + self._gap_s - period_s / 2
        self._fit()

    def start_from(self, pictures: list[FloatArray]) -> None:
        """Pictures from all through a recording, so that whoever is there at the start is not taken for background."""
        self._samples, self._gap_s = pictures[:: -(-len(pictures) // _SAMPLES)], _LONGEST_GAP_S
        self._fit()

    def patches(self, picture: FloatArray) -> list[Patch]:
        difference = np.abs(picture - self._median)
        scores = difference / np.maximum(self._limit, _RINGING * cv2.dilate(difference, self._around))
        count, labels = cv2.connectedComponents((scores > 0.4).view(np.uint8))
        found = []
        for label in np.flatnonzero(np.bincount(labels[scores > _FAINT], minlength=count)):
            own = labels == label
            # A soft picture joins neighbours at their feet, and spreads each beyond its true edge.
            parts, inner, boxes, _ = cv2.connectedComponentsWithStats(
                (own & (difference > _EDGE * difference[own].max())).view(np.uint8)
            )
            for part in range(1, parts):
                if (strength := float(scores[inner == part].max())) > _FAINT:
                    box = boxes[part, :4] * np.tile(np.divide(self._shape, self._grid)[::-1], 2)
                    found.append(Patch(Box(*box.tolist()), strength))
        return found

    def change(self, before: FloatArray, after: FloatArray, box: Box) -> float:
        """The most that a box has changed between two pictures, as a multiple of the least that counts."""
        cells = Box(*np.multiply(box, np.tile(np.divide(self._grid, self._shape)[::-1], 2))).slices(self._grid)
        return float(np.max(np.abs(after - before)[cells] / self._limit[cells]))

    def _fit(self) -> None:
        samples = np.array(self._samples)
        self._median = np.median(samples, 0)
        deviation = 1.48 * np.median(np.abs(samples - self._median), 0)
        # Where people pass often, the deviation is theirs. No place is noisier than a few times the usual one.
        lit = np.abs(self._median) > 0.05 * np.abs(self._median).max()
        usual = float(np.median(deviation[lit])) if lit.any() else float(np.median(deviation))
        span = float(np.abs(samples).max()) or 1.0
        self._limit = (
            _DEVIATIONS * cv2.GaussianBlur(np.minimum(deviation, 4 * usual), (0, 0), 1.0) + _LEAST_CONTRAST * span
        )
