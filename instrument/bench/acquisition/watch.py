"""Whether the camera has been knocked, or has lost its focus, from frames that a pass takes anyway.

A pattern's frame over the all-on frame is the blurred pattern, whatever the scene. So its shift and its contrast can be
set against the calibration's, by a linear fit to a sample of the pixels.
"""

from collections.abc import Mapping
from typing import NamedTuple

import cv2
import numpy as np

from ....calibration.flat import sample_pixels
from ....drivers import ALL_OFF, ALL_ON, Pass
from ...core import FloatArray, IntArray, Pixels
from .plan import Plan

_PIXELS, _FEWEST_PIXELS = 1500, 120
_WITNESSES, _CANDIDATES = 4, 24
# In exposures. Further from an all-on reference, a moving scene no longer divides out.
_REACH = 5
# The largest shift in pattern pixels, and change of contrast. Each costs 1 to 2 dB on the simulated benches.
# A coarse sensor's picture rests on the exact footprints, and so allows less.
_LIMITS = {False: (0.65, 0.25), True: (0.25, 0.06)}
_SIGNIFICANT = 4.0
# The change of a pattern's mean that a calibration's own error gives, and the share of any more that biases the fit.
_USUAL_CHANGE, _BIAS = 0.005, 0.5
# A grating in the scene can change the contrast along its own axis by about this much.
_MOST_BEAT = 0.35


class _Fit(NamedTuple):
    """Of one pattern's frame."""

    weights: FloatArray
    """A shift down and across, a turn and a zoom, all in mirrors; and the contrast, which should be 1."""
    covariance: FloatArray
    energies: FloatArray
    """The mean square of what a unit of each weight adds to the pattern."""
    mean_change: float


class Watch:
    def __init__(self, plan: Plan, shown: IntArray) -> None:
        self._patterns: dict[int, tuple[int, FloatArray]] = {}
        """By place: that of its all-on reference, and the blurred pattern with its slopes, (3, pixels)."""
        self._shown, self._full_scale, self._moved = shown, plan.channels.full_scale, False
        self._off = int(np.flatnonzero(shown == ALL_OFF)[-1])
        optics, placement = plan.calibration.optics, plan.channels.placement
        # A nominal calibration was never measured, so it is not expected to fit.
        if optics is None or not len(optics.residuals):
            return
        most_shift, self._most_contrast = _LIMITS[plan.sensing.coarse]
        self._most_mirrors = most_shift * placement.scale
        mirrors, margin = optics.geometry.mirrors, len(optics.kernels[0]) // 2
        inside = [
            (axis > part.start + margin) & (axis < part.stop - margin)
            for axis, part in zip(mirrors, placement.area, strict=True)
        ]
        self._pixels = sample_pixels(optics.interior & inside[0] & inside[1], _PIXELS)
        if len(self._pixels[0]) < _FEWEST_PIXELS:
            return
        # Noise in the all-on frame would look like lost contrast.
        response = plan.calibration.response
        self._faint = 15 * np.sqrt(response.read_variance) + 200 * response.shot_gain
        steps = np.array([[1, -1, 0, 0], [0, 0, 1, -1]])[..., None]
        self._around = tuple(
            np.clip(axis + step, 0, side - 1)
            for axis, step, side in zip(self._pixels, steps, optics.gain.shape, strict=True)
        )
        places = mirrors[:, *self._pixels].astype(np.float32)
        self._field = (places - places.mean(1, keepdims=True)) / np.sqrt(places.var(1).sum())
        on = np.flatnonzero(shown == ALL_ON)
        near = {place + step: place for step in range(_REACH, 0, -1) for place in on.tolist() for step in (step, -step)}
        candidates = sorted(place for place in near if 0 <= place < len(shown) and shown[place] >= 0)
        candidates = candidates[: _CANDIDATES // 3] + candidates[_CANDIDATES // 3 :][-2 * _CANDIDATES // 3 :]
        found = {place: _blurred(plan, int(shown[place]), places) for place in candidates}
        # The steepest along each axis in turn. Later ones see more of what happened in this pass.
        steepness = {place: np.mean(each[1:] ** 2, 1) * (1 + place / len(shown)) for place, each in found.items()}
        for axis in np.arange(min(_WITNESSES, len(found))) % 2:
            best = max(steepness.keys() - self._patterns.keys(), key=lambda place: (steepness[place][axis], place))
            self._patterns[best] = near[best], found[best]

    @property
    def places(self) -> frozenset[int]:
        """In the pass, of the frames that `has_moved` needs."""
        return frozenset(place for own, (on, _) in self._patterns.items() for place in (own, on, self._off))

    def has_moved(self, one: Pass) -> bool:
        """Of a schedule, only the first part has the references for this. Its answer stands until it comes again."""
        if self._patterns and np.array_equal(one.shown, self._shown):
            self._moved = self._shows_move(one.witnesses)
        return self._moved

    def _shows_move(self, frames: Mapping[int, Pixels]) -> bool:
        fits = [fit for place in self._patterns if (fit := self._fit(place, frames))]
        # Texture finer than a pixel may beat with the patterns, and pass for a shift or a blur. But it also changes
        # their means, as motion and the lamp do and a knock does not. So that change measures the systematic error.
        bias = _BIAS * max(
            np.linalg.norm([fit.mean_change for fit in fits]) / np.sqrt(len(fits) or 1) - _USUAL_CHANGE, 0
        )
        information, scores, losses = np.zeros((4, 4)), np.zeros(4), np.zeros(len(self._patterns))
        for number, (weights, covariance, energies, _) in enumerate(fits):
            covariance = covariance + np.diag(bias**2 / (energies + 1e-12))
            losses[number] = abs(weights[4] - 1) - _SIGNIFICANT * np.sqrt(covariance[4, 4])
            own = np.linalg.pinv(covariance[:4, :4], 1e-9, hermitian=True)
            information, scores = information + own, scores + own @ weights[:4]
        # What no pattern shows is taken not to have moved.
        covariance = np.linalg.inv(information + np.eye(4))
        shift = np.linalg.norm(
            np.maximum(np.abs(covariance @ scores) - _SIGNIFICANT * np.sqrt(covariance.diagonal()), 0)
        )
        # A shift that is too large for a linear fit shows as lost contrast, though perhaps along one axis only.
        blurred = np.mean(losses > self._most_contrast) > 0.5 or np.mean(losses > _MOST_BEAT) >= 0.5
        return bool(shift > self._most_mirrors or blurred)

    def _fit(self, place: int, frames: Mapping[int, Pixels]) -> _Fit | None:
        """None if too few pixels are well lit."""
        on_place, (pattern, down, across) = self._patterns[place]
        seen, raw_on, off = (frames[each][self._pixels].astype(float) for each in (place, on_place, self._off))
        on, seen = raw_on - off, seen - off
        # Where the scene has an edge, a pixel sees more of one side of the pattern. Those count for little.
        edges = np.ptp(frames[on_place][self._around], axis=0) / (np.abs(on).mean() + 1e-30)
        trust = ((raw_on < self._full_scale) & (on > self._faint)) / np.hypot(0.05, edges)
        if np.count_nonzero(trust) < _FEWEST_PIXELS:
            return None
        y, x = self._field
        shapes = np.array([down, across, down * x - across * y, down * y + across * x, pattern - pattern.mean()])
        # The last two columns are the pattern's mean, and stray light.
        design = np.column_stack([*(on * shapes), on, np.ones(len(on))]) * trust[:, None]
        seen, on = seen * trust, on * trust
        inverse = np.linalg.pinv(design.T @ design, 1e-12, hermitian=True)
        weights = inverse @ design.T @ seen
        # White's estimate of the covariance, since a few pixels may have all the light.
        influence = design @ inverse
        misfit = np.square((seen - design @ weights) / (1.001 - np.vecdot(influence, design)))
        covariance = influence.T * (misfit + misfit.mean() + 1e-4 * on**2 * pattern.var()) @ influence
        return _Fit(weights[:5], covariance[:5, :5], np.mean(shapes**2, 1), weights[5] - pattern.mean())


def _blurred(plan: Plan, index: int, mirrors: FloatArray) -> FloatArray:
    """(3, pixels): what a pixel at `mirrors` should see of a pattern, and how that changes down and across."""
    calibration, placement = plan.calibration, plan.channels.placement
    assert calibration.optics is not None
    tile = calibration.grey_response.astype(np.float32)[plan.playlist.tile(index)]
    tile, kernel = tile.repeat(placement.scale, 0).repeat(placement.scale, 1), calibration.optics.kernels[0]
    margin = len(kernel) // 2 + 2
    blurred = cv2.filter2D(np.pad(tile, margin, "wrap"), -1, kernel)
    rows, cols = (
        ((axis - start) % side + margin).astype(np.float32)[None]
        for axis, start, side in zip(mirrors, placement.origin, tile.shape, strict=True)
    )
    return np.array(
        [cv2.remap(each, cols, rows, cv2.INTER_LINEAR)[0] for each in (blurred, *np.gradient(blurred))], float
    )
