"""The default tracker: a correlation filter on cells of the integral image. It follows place, size and angle."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from scipy import fft

from ...core import FloatArray
from ..integral import IntegralImage
from .box import SMALLEST_SIDE, Box
from .features import CELLS, features
from .filter import CorrelationFilter
from .interface import Candidate, ImageScale

_SURROUND = 3.0  # target sides that the search window adds to the target
_LEAST_WINDOW_PX = 140.0
_BLUR = 0.25  # of the camera's detail
_PEAK_WIDTH = 0.08  # of the target's side
_PENALTY = (0.1, 0.7)  # everywhere, and more at the target's rim, growing as the fourth power of distance
_STAYING = 0.5  # of the window: the spread of a mild preference for small moves
_ZOOM_STEP = 0.04
_TURN_STEP = 0.08
_ZOOMS = (0.25, 4.0)
_GAIN = 15.0  # steps taken for each share by which one trial fits better than the other
_REMINDER_FRAMES = 10  # the first view is learnt again this often, which holds back drift
_LEARNING_RATE = 0.03
_SAMPLES = 2 * CELLS
_SPARE = 1.375  # of the window: what a view takes in
_SHIFTS = fft.fftfreq(CELLS, 1 / CELLS)


class _Pose(NamedTuple):
    centre: FloatArray
    """(down, across)"""
    zoom: float
    angle: float


class Correlation:
    def __init__(self, integral: IntegralImage, box: Box, image_scale: ImageScale) -> None:
        self._image_scale, self._size = image_scale, np.array([box.h, box.w])
        seen = image_scale.extent(box)
        side = math.sqrt(seen.prod())
        self._window_px = max(_SURROUND * side + seen.max(), min(_LEAST_WINDOW_PX, 0.6 * max(integral.shape)))
        self._angle = 0.0
        self._frames = 0
        cell_px = self._window_px / CELLS
        moved = np.add.outer(_SHIFTS**2, _SHIFTS**2).astype(np.float32)
        self._staying = np.exp(-moved / (2 * (_STAYING * CELLS) ** 2))
        down, across = (2 * cell_px * (np.arange(CELLS) - (CELLS - 1) / 2) / length for length in seen)
        penalty = _PENALTY[0] + _PENALTY[1] * np.minimum(np.add.outer(down**2, across**2) ** 2, 30)
        wanted = np.exp(-moved / (2 * max(_PEAK_WIDTH * side / cell_px, 0.5) ** 2)).astype(np.float32)
        self._on_target = np.exp(-penalty / 1.5).astype(np.float32)
        self._first = self._sample(integral, box)
        self._filter = CorrelationFilter(
            wanted, penalty.astype(np.float32), self._first, image_scale.rate(_LEARNING_RATE)
        )
        # No later frame fits the filter as well as the one that it was made from.
        self._usual_peak = max(0.7 * float(self._filter.response(self._first).max()), 1e-9)

    def find(self, integral: IntegralImage, near: Box) -> Candidate:
        pose = self._pose(near)
        view = self._view(integral, pose)
        _, centre = self._locate(self._features(view, pose), pose)
        # Size and angle take turns: each frame tries one of them a step up and a step down.
        zoom, turn = (0.0, _TURN_STEP) if self._frames % 2 else (_ZOOM_STEP, 0.0)
        trials = [
            self._features(view, _Pose(centre, pose.zoom * math.exp(way * zoom), pose.angle + way * turn))
            for way in (-1, 1)
        ]
        less, more = map(self._fit, trials)
        steps = float(np.clip(_GAIN * (more - less) / (abs(more) + abs(less) + 1e-9), -1, 1))
        peak, centre = self._locate((trials[0] + trials[1]) / 2, pose._replace(centre=centre))
        least = max(_ZOOMS[0], min(1, max(SMALLEST_SIDE, self._image_scale.detail_px) / self._size.min()))
        size = self._size * np.clip(pose.zoom * math.exp(steps * zoom), least, _ZOOMS[1])
        return Candidate(Box.around(centre, size), peak / self._usual_peak, pose.angle + steps * turn)

    def learn(self, integral: IntegralImage, found: Candidate) -> None:
        assert found.strength is not None
        self._frames += 1
        self._angle = found.angle
        self._usual_peak *= 1 + max(0.05, 1 / (self._frames + 1)) * (found.strength - 1)
        self._filter.learn(self._sample(integral, found.box))
        if self._frames % _REMINDER_FRAMES == 0:
            self._filter.learn(self._first)

    def _fit(self, sample: FloatArray) -> float:
        """In proportion to its cosine with the mean sample, on the target. The filter's peak favours a larger box."""
        weighted = self._on_target * sample
        return float(np.vdot(weighted, self._filter.mean_sample) / np.sqrt(np.vdot(weighted, sample) + 1e-9))

    def _pose(self, box: Box) -> _Pose:
        return _Pose(np.array(box.centre), box.h / self._size[0], self._angle)

    def _sample(self, integral: IntegralImage, box: Box) -> FloatArray:
        pose = self._pose(box)
        return self._features(self._view(integral, pose), pose)

    def _view(self, integral: IntegralImage, pose: _Pose) -> tuple[FloatArray, _Pose]:
        """The surroundings of a pose, upright, and with room to move and turn the window in."""
        side_px, count = _SPARE * self._window_px * pose.zoom, round(_SPARE * _SAMPLES)
        patch = integral.resample(tuple(pose.centre), (side_px, side_px), (count, count)) / self._image_scale.span
        # The finest detail of a compressive picture moves with the blocks, not with the scene.
        return cv2.GaussianBlur(patch, (0, 0), _BLUR * self._image_scale.detail_px * count / side_px), pose

    def _features(self, view: tuple[FloatArray, _Pose], pose: _Pose) -> FloatArray:
        patch, base = view
        turn = _rotation(pose.angle) * pose.zoom / base.zoom
        moved = (pose.centre - base.centre) * _SAMPLES / (self._window_px * base.zoom)
        corner = (len(patch) - 1) / 2 + moved - turn.sum(1) * (_SAMPLES - 1) / 2
        warp, flags = np.column_stack([turn[::-1, ::-1], corner[::-1]]), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return features(cv2.warpAffine(patch, warp, (_SAMPLES,) * 2, flags=flags, borderMode=cv2.BORDER_REPLICATE))

    def _locate(self, sample: FloatArray, pose: _Pose) -> tuple[float, FloatArray]:
        """The height of the response's peak, and where it lies in the picture."""
        response = self._filter.response(sample)
        row, col = divmod(int((response * self._staying).argmax()), CELLS)
        (down, rise), (across, more) = _summit(response[:, col], row), _summit(response[row], col)
        moved = _rotation(pose.angle) @ (down, across) * (self._window_px * pose.zoom / CELLS)
        return float(response[row, col]) + rise + more, pose.centre + moved


def _rotation(angle: float) -> FloatArray:
    return np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])


def _summit(line: FloatArray, index: int) -> tuple[float, float]:
    """The shift at the top of a parabola through a peak, and how far that rises above the peak."""
    before, peak, after = line.take((index - 1, index, index + 1), mode="wrap").tolist()
    bend = 2 * peak - before - after
    offset = min(max((after - before) / (2 * bend), -1), 1) if bend > 0 else 0
    return _SHIFTS[index] + offset, offset * (after - before) / 4
