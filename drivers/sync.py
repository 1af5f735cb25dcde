"""Whether a run of readings is in step with its patterns. A right count does not prove it."""

import enum

import numpy as np

from .arrays import FloatArray
from .playlist import ALL_OFF, ALL_ON

REFERENCES = 3


class Fault(enum.Flag):
    NONE = 0
    OUT_OF_STEP = enum.auto()
    MISSING_READINGS = enum.auto()
    DARK = enum.auto()


def with_references(indices: range) -> list[int]:
    """A shift either way puts a bright reading where the last, dark one belongs."""
    return [ALL_ON, *indices, ALL_ON, ALL_OFF]


def check_references(brightness: FloatArray, full_scale: float) -> Fault:
    """`brightness` is the mean of each reading of a list made by `with_references`."""
    first_on, last_on, off = brightness[[0, -2, -1]]
    low, span = brightness.min(), np.ptp(brightness)
    # The limits are loose, because the lamp may flicker and the scene change within a pass.
    in_step = off - low <= 0.2 * span and min(first_on, last_on) - off >= 0.5 * span
    if span > 0.01 * full_scale:
        return Fault.NONE if in_step else Fault.OUT_OF_STEP
    # Noise alone passes that test now and then, so faint references must also agree with each other.
    steady = abs(first_on - last_on) < 0.25 * span and span > 1e-6 * full_scale
    if in_step and steady:
        return Fault.NONE
    # Misplaced references still stand far out from the patterns between them, which noise does not.
    patterns = brightness[2:-3]
    return (
        Fault.OUT_OF_STEP if len(patterns) > 4 and span > 10 * np.median(np.abs(np.diff(patterns))) > 0 else Fault.DARK
    )


def check_times(times_s: FloatArray) -> Fault:
    """A lost trigger and an extra one can cancel in the count and at the references, but not in the spacing."""
    steps = np.diff(times_s)
    steps = steps[np.isfinite(steps)]
    if len(steps) < 2:
        return Fault.NONE
    period = np.median(steps)
    return Fault.OUT_OF_STEP if np.any(np.abs(steps - period) > 0.25 * period) else Fault.NONE
