"""Turns the passes of a plan into a frame."""

from collections.abc import Iterable
from datetime import datetime
from functools import lru_cache

import numpy as np

from ....drivers import ALL_ON, Pass
from ....drivers.playlist import from_bit_planes
from ...core import Flag, FloatArray, Frame, References, Sensing, assessed
from ...core.assessment.timeline import pedestal
from .arms import combined
from .plan import Plan

_MANY_PHOTONS = 400
# In standard deviations.
_LIT = 2.0


def decode(plan: Plan, passes: Iterable[Pass], index: int, run_start: datetime | None = None) -> Frame:
    """The mean of the passes that are good, assessed. If none is, the last, flagged."""
    totals: list[FloatArray] = [np.zeros(1, np.float32)] * 3
    count, start_s = 0, np.inf
    for one in passes:
        signal, variance, flags = _decode_pass(plan, one)
        start_s, end_s, times_s = min(start_s, one.times_s[0]), one.times_s[-1] + plan.timing.show_s, one.times_s
        if not flags:
            totals, count = (
                [total + new for total, new in zip(totals, (signal, variance, times_s), strict=True)],
                count + 1,
            )
    if count:
        signal, variance, times_s, flags = totals[0] / count, totals[1] / count**2, totals[2] / count, Flag.NONE
    offsets_s, shown = times_s - start_s + plan.timing.show_s - plan.timing.exposure_s / 2, one.shown >= 0
    lit = one.shown[~shown] == ALL_ON
    references = References(
        lit, offsets_s[~shown], _by_channel(plan, signal[~shown]), _by_channel(plan, variance[~shown])
    )
    zero_variance = variance[~shown][~lit].mean(0) / np.count_nonzero(~lit)
    signal, variance = signal[shown], variance[shown]
    if plan.planes:
        signal, variance = from_bit_planes(signal), from_bit_planes(variance, 2)
    readings, variance = _by_channel(plan, signal), _by_channel(plan, variance + zero_variance)
    offsets_s, span_s = offsets_s[shown].reshape(plan.sensing.exposures, -1).mean(1), np.array([start_s, end_s])
    return assessed(
        Frame(plan.sensing, readings, variance, span_s, flags, index, plan.bands, offsets_s, run_start, {}, references)
    )


def decode_part(plan: Plan, one: Pass, index: int, run_start: datetime | None = None) -> Frame:
    """One frame of a schedule. Its references are rows of the bank, like its patterns."""
    assert plan.schedule is not None
    signal, variance, flags = _decode_pass(plan, one)
    variance += plan.channels.variance(one.all_off)[:, plan.signals].mean(0) / len(one.all_off)
    # The zero's noise is common to all the exposures.
    if not flags and signal.sum() < _LIT * np.sqrt(len(signal) * variance.sum(where=variance < np.inf)):
        flags = Flag.DARK
    sensing, timing = _part_of(plan.sensing, plan.schedule.rows(one.shown).tobytes()), plan.timing
    span_s = np.array([one.times_s[0], one.times_s[-1] + timing.show_s])
    offsets_s = one.times_s - span_s[0] + timing.delay_s + timing.exposure_s / 2
    readings, variance = _by_channel(plan, signal), _by_channel(plan, variance)
    return Frame(
        sensing, readings, variance, span_s, flags, index, plan.bands, offsets_s, run_start, schedule_fps=plan.fps
    )


@lru_cache(maxsize=256)
def _part_of(bank: Sensing, rows: bytes) -> Sensing:
    return bank.select(np.frombuffer(rows, int))


def _decode_pass(plan: Plan, one: Pass) -> tuple[FloatArray, FloatArray, Flag]:
    """The light in every exposure, (exposures shown, channels), and its variance."""
    channels, flags = plan.channels, one.fault
    variance, saturated = channels.variance(_expected(plan, one)), one.saturated
    if bands := plan.calibration.bands:
        passed = _pedestal(plan, one) / np.prod(plan.sensing.block)
        signal, variance, saturated = combined(channels, bands.labels, one, variance, passed)
        variance[:, ~bands.usable[plan.signals]] = np.inf
    else:
        signal = channels.signal(one.values, one.all_off)
    if flags & ~Flag.RIG_MOVED:
        variance[:] = np.inf
    # Readings far below the calibrated dark level that are all exactly alike lie on the converter's floor.
    floor = one.values[-1]
    if (
        not flags
        and one.shown[-1] < ALL_ON
        and np.any(sunk := floor < channels.offset - 6 * np.sqrt(channels.read_variance))
    ):
        at_floor = (one.values[:, sunk] == floor[sunk]) & (_pedestal(plan, one) > 0)[:, None]
        flags = Flag.CLIPPED if at_floor.any() and (one.all_off[:, sunk] == floor[sunk]).all() else flags
    if saturated.any():
        # With every reading clipped the references look alike, which is no sign of darkness or of lost triggers.
        flags = Flag.SATURATED if saturated[one.shown < ALL_ON].any() else flags | Flag.SATURATED
        variance[:, saturated.any(0)] = np.inf
    return signal, variance, flags


def _by_channel(plan: Plan, values: FloatArray) -> FloatArray:
    """From (exposures, columns) to the shape of a frame's readings."""
    return np.ascontiguousarray(values.T[:, None] if plan.bands else values.T)


def _pedestal(plan: Plan, one: Pass) -> FloatArray:
    return pedestal(plan.sensing.matrix, np.where(one.shown < 0, one.shown, one.shown // (8 if plan.planes else 1)))


def _expected(plan: Plan, one: Pass) -> FloatArray:
    """The mean of each reading. A count of a few photons is a poor guide to its own variance, and would bias it."""
    channels, values = plan.channels, one.values
    if np.median((values[0] - channels.offset - _MANY_PHOTONS * channels.shot_gain)[plan.signals]) > 0:
        return values
    design = np.column_stack([_pedestal(plan, one), np.ones(len(values))]).astype(np.float32)
    even = design @ (np.linalg.pinv(design) @ values)
    signal_share = 1 - channels.variance(even).mean(0) / (np.mean((values - even) ** 2, 0) + 1e-30)
    return np.asarray(even + signal_share.clip(0) * (values - even))
