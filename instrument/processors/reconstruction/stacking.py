"""Beads and stars are unlike photographs, so for such scenes the default also tries a prior of points.

The two pictures are mixed in the shares that best predict readings which neither has seen (Wolpert, 1992).
"""

from collections.abc import Callable, Sequence
from functools import lru_cache

import cv2
import numpy as np

from ...core import BoolArray, FloatArray, Posterior, Sensing

Estimator = Callable[[Sequence[Posterior]], list[FloatArray]]
"""Gives the canvases of frames that share one sensing and have no bands. Each `Posterior` holds its `frame`."""

# Of the height of the brightest points: a background that is rougher than this is a scene of its own.
_FLAT = 0.06
# Of the fine detail. Points all stand above their background, while a photograph's detail goes either way.
_SKEW = 0.5
_HELD_OUT_SHARE, _FEWEST_HELD_OUT = 0.07, 12
_STEPS = 80
# In standard deviations of a point's estimate: the pull towards the background.
_THRESHOLD = 2.0


def with_points(estimator: Estimator) -> Estimator:
    def mixed(posterior: Posterior, canvas: FloatArray) -> FloatArray:
        if not _may_be_points(posterior, canvas):
            return canvas
        frame, held = posterior.blocks, _held_out(posterior.blocks.sensing)
        trial, test = Posterior(frame.select(~held)), frame.select(held)
        first = estimator([trial])[0]
        change = test.sensing.forward(_points(trial) - first)
        # Without the patterns' pedestal, which would count the mean once for each reading.
        flat = test.sensing.flat_response / (np.linalg.norm(test.sensing.flat_response) or 1)
        detail = change - np.outer(change @ flat, flat)
        share = np.vdot(detail, test.readings - test.sensing.forward(first)) / (np.vdot(detail, change) or np.inf)
        return canvas + np.float32(min(share, 1)) * (_points(posterior) - canvas) if share > 0.05 else canvas

    return lambda posteriors: list(map(mixed, posteriors, estimator(posteriors)))


def _may_be_points(posterior: Posterior, canvas: FloatArray) -> bool:
    sensing = posterior.blocks.sensing
    if (
        posterior.fitted is not posterior.blocks
        or sensing.channels * sensing.exposures * _HELD_OUT_SHARE < _FEWEST_HELD_OUT
    ):
        return False
    if not np.isfinite(posterior.blocks.variance).all() or not _held_out(sensing).any():
        return False
    values = canvas[sensing.measured]
    low, middle = np.quantile(values[:: 1 + values.size // 4096], (0.05, 0.6))
    if middle - low < _FLAT * (values.max() - middle):
        return True
    statistics = posterior.statistics
    if statistics.detail < 1.5:
        return False
    plain = sensing.from_blocks(
        statistics.smallest_change(statistics.readings - statistics.level * sensing.flat_response, 1.0)
    )
    fine = (plain - cv2.blur(plain, (5, 5)))[sensing.measured] / statistics.spread
    return bool(np.mean(fine**3) > _SKEW * np.mean(fine**2) ** 1.5)


@lru_cache(maxsize=4)
def _held_out(sensing: Sensing) -> BoolArray:
    """Exposures in twos, since one half of a pair gives the other away. The first few hold the mean, and stay."""
    twos = np.random.default_rng(0).random(sensing.exposures // 2 + 1) < _HELD_OUT_SHARE
    return np.asarray(twos.repeat(2)[: sensing.exposures] & (np.arange(sensing.exposures) >= 4))


def _points(posterior: Posterior) -> FloatArray:
    """An even background and the least light above it that fits, by Douglas-Rachford splitting."""
    frame, start = posterior.blocks, posterior.canvas
    sensing, variance = frame.sensing, frame.uncertainty()
    rate = len(posterior.statistics.features.noise) / (sensing.block[0] * sensing.block[1])
    noise = float(np.sqrt(np.median(variance) / (sensing.matrix.typical_power * rate)))
    # Each step draws points in by this unit. A point's noise sets it, or where that is small the picture's spread.
    unit = np.float32(max(0.3 * float(np.std(start)), noise, 1e-30))
    spread = float(np.sqrt(max(noise / float(unit), 1e-4) / _THRESHOLD))
    nearest = sensing.regularised(variance / unit / unit, spread).descent(frame.readings / unit)
    guess, measured = start / unit, sensing.measured
    for _ in range(_STEPS):
        points = np.maximum(guess - 1, _background(guess[measured]))
        guess = guess + nearest(2 * points - guess) - points
    return np.asarray(points * unit)


def _background(values: FloatArray) -> np.float32:
    """Their mean, with the points cut off at one unit above it."""
    level = np.float32(values.mean())
    for _ in range(3):
        level = np.float32(np.minimum(values, level + 1).mean())
    return level
