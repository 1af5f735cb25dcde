"""Whether a run of readings is in step with its patterns. A right count does not prove it."""

import itertools

import numpy as np

from .arrays import FloatArray
from .events import Flag
from .playlist import ALL_OFF, ALL_ON

REFERENCES = 3
"""The fewest reference exposures in an upload."""
# Uneven, so that the references cannot all fall on one phase of the mains; even, so that no pair is split.
_RUNS = (26, 36, 30, 40, 32)


def into_uploads(count: int, capacity: int) -> list[list[int]]:
    """Pattern indices with reference exposures around and among them, in lists that each fit one upload.

    Each list ends all on and then all off, so a shift either way puts a bright reading where the dark one belongs.
    """
    uploads = [[ALL_ON]]
    runs = itertools.cycle(_RUNS)
    due = next(runs)
    for index in range(count):
        if len(uploads[-1]) + 2 >= capacity:
            uploads.append([ALL_ON])
            due = index + next(runs)
        # A list that just fits one upload gives up its inner references, not its looping.
        spare = count + 3 > capacity or len(uploads[-1]) + count - index + 2 < capacity
        if index == due and spare and len(uploads[-1]) + 3 < capacity:
            uploads[-1].append(ALL_ON)
            due += next(runs)
        uploads[-1].append(index)
    return [[*upload, ALL_ON, ALL_OFF] for upload in uploads]


def check_references(brightness: FloatArray, shown: list[int], full_scale: float) -> Flag:
    """`brightness` is the mean of each reading of one upload."""
    on, off = brightness[np.equal(shown, ALL_ON)], brightness[-1]
    low, span = brightness.min(), np.ptp(brightness)
    # The limits are loose, because the lamp may flicker and the scene change within a pass.
    in_step = off - low <= 0.2 * span and on.min() - off >= 0.5 * span and not _displaced(brightness, shown)
    if span > 0.01 * full_scale:
        return Flag.NONE if in_step else Flag.OUT_OF_STEP
    # Noise alone passes that test now and then, so faint references must also agree with each other.
    steady = np.ptp(on) < 0.25 * span and span > 1e-6 * full_scale
    if in_step and steady:
        return Flag.NONE
    # Misplaced references still stand far out from the patterns between them, which noise does not.
    patterns = brightness[2:-3]
    return Flag.OUT_OF_STEP if len(patterns) > 4 and span > 10 * np.median(np.abs(np.diff(patterns))) > 0 else Flag.DARK


def _displaced(brightness: FloatArray, shown: list[int]) -> bool:
    """No pattern passes more light than all-on, so a reference that its neighbour far outshines has moved."""
    light = brightness - brightness[-1]
    places = np.flatnonzero(np.equal(shown, ALL_ON))[1:]
    return bool(np.any(np.maximum(light[places - 1], light[places + 1]) > 1.4 * light[places]))


def check_times(times_s: FloatArray) -> Flag:
    """A lost trigger and an extra one can cancel in the count and at the references, but not in the spacing."""
    steps = np.diff(times_s)
    steps = steps[np.isfinite(steps)]
    if len(steps) < 2:
        return Flag.NONE
    period = np.median(steps)
    return Flag.OUT_OF_STEP if np.any(np.abs(steps - period) > 0.25 * period) else Flag.NONE
