"""A pass against another pass of the same patterns.

Where no reading is redundant, a spike reads just as a grating in the scene does. But the grating comes again.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

import numpy as np

from ....drivers.arrays import BoolArray, FloatArray
from ....drivers.events import Flag
from ..frame import Frame
from ..matrices import Matrix
from . import assess, assessed
from .plane import MOST_LOSS, doubts

# In standard deviations of the difference between two passes.
_SIGNIFICANT = 7.0


def cross_checked(frame: Frame, other: Frame | Callable[[], Frame]) -> Frame:
    """With no weight on a doubtful reading that `other` contradicts. The frame is flagged if it cannot spare that.

    `other` is a pass just before or after, or a function that takes one, which is called only if there is a doubt.
    """
    if not frame.good or (isinstance(other, Frame) and not _contradicted(frame, other).any()):
        return frame
    # A lost trigger and an extra one may show only as an outlier at a reference.
    disturbed = bool(frame.findings and frame.findings.outliers)
    if np.isnan(costs := doubts(frame)).all() and not disturbed:
        return frame
    wrong = _contradicted(frame, other if isinstance(other, Frame) else other())
    if np.isnan(costs[wrong]).all() and not (disturbed and wrong.sum() > 1):
        return frame
    if wrong.sum() > 1 or costs[wrong].sum() > MOST_LOSS[Flag.SPIKES]:
        return replace(frame, flags=Flag.SPIKES)
    variance = np.where(wrong, np.square(frame.readings).max(-1, keepdims=True), frame.variance)
    frame = assessed(replace(frame, variance=variance))
    return replace(frame, findings=frame.findings and frame.findings._replace(outliers=frame.findings.outliers + 1))


def _contradicted(frame: Frame, other: Frame) -> BoolArray:
    """(exposures,): the readings that differ far more than the rest do. So none does if the scene has changed."""
    count, lit = frame.sensing.exposures, frame.sensing.matrix.flat_response
    whole = (frame.trusted_by_band & other.trusted_by_band).ravel()
    if not other.good or not whole.any():
        return np.zeros(count, bool)
    first, second = (assess(each).readings.reshape(-1, count)[whole].sum(0, float) for each in (frame, other))
    noise = np.sqrt((frame.variance + other.variance).reshape(-1, count)[whole].sum(0, float))
    change = first - second
    change = np.abs(change - lit * np.median(change[lit != 0] / lit[lit != 0]))
    # A scene that moves changes each reading in proportion to that pattern's usual detail.
    spreads = _spreads(frame.sensing.matrix)
    return np.asarray(change > _SIGNIFICANT * np.hypot(noise, 1.5 * np.median(change / spreads) * spreads))


@lru_cache(maxsize=2)
def _spreads(matrix: Matrix) -> FloatArray:
    return np.asarray(np.sqrt(matrix.detail_variances()) + 1e-30)
