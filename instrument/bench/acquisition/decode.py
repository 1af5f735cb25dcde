"""Turns the passes of a plan into a frame."""

from collections.abc import Iterable
from datetime import datetime

import numpy as np

from ....drivers import ALL_OFF, Pass
from ...core import Flag, FloatArray, Frame
from .lamp import lamp_brightness
from .plan import Plan

_PLANE_WEIGHTS = (2 ** np.arange(8) / 255).astype(np.float32)


def decode(plan: Plan, passes: Iterable[Pass], index: int, run_start: datetime | None = None) -> Frame:
    """The mean of the passes that are good. If none is, the last, flagged."""
    total: FloatArray = np.zeros(1, np.float32)
    total_variance, count, start_s = total, 0, np.inf
    total_times_s: FloatArray = np.zeros(1)
    for one in passes:
        readings, variance, flags = _decode_pass(plan, one)
        start_s, end_s = min(start_s, one.times_s[0]), one.times_s[-1] + plan.timing.show_s
        times_s = one.times_s[one.shown >= 0].reshape(plan.sensing.exposures, -1).mean(1)
        if not flags:
            total_times_s = total_times_s + times_s
            total, total_variance, count = total + readings, total_variance + variance, count + 1
    if count:
        readings, variance, flags = total / np.float32(count), total_variance / np.float32(count**2), Flag.NONE
        times_s = total_times_s / count
    offsets_s = times_s - start_s + plan.timing.show_s - plan.timing.exposure_s / 2
    return Frame(plan.sensing, readings, variance, np.array([start_s, end_s]), flags, index, None, offsets_s, run_start)


def _decode_pass(plan: Plan, one: Pass) -> tuple[FloatArray, FloatArray, Flag]:
    channels, flags = plan.channels, one.fault
    lit = one.shown != ALL_OFF
    shown, values = one.shown[lit], one.values[lit]
    signal, variance = channels.signal(values, one.all_off), channels.variance(values)
    clear = ~one.saturated.any(0)
    if one.fault is Flag.NONE and clear.any():
        matrix = None if plan.planes else plan.sensing.matrix
        lamp = lamp_brightness(signal[:, clear], variance[:, clear], shown, one.times_s[lit], matrix)
        signal /= lamp[:, None].astype(np.float32)
    signal, variance = signal[shown >= 0], variance[shown >= 0]
    if plan.planes:
        signal = np.tensordot(_PLANE_WEIGHTS, signal.reshape(-1, 8, signal.shape[1]), (0, 1))
        variance = np.tensordot(_PLANE_WEIGHTS**2, variance.reshape(-1, 8, variance.shape[1]), (0, 1))
    variance += channels.variance(one.all_off).mean(0) / len(one.all_off)
    if flags:
        variance[:] = np.inf
    if one.saturated.any():
        # With every reading clipped the references look alike, which is no sign of darkness or of lost triggers.
        flags = Flag.SATURATED if one.saturated[~lit].any() else flags | Flag.SATURATED
        variance[:, ~clear] = np.inf
    return np.ascontiguousarray(signal.T), np.ascontiguousarray(variance.T), flags
