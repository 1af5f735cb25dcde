"""Whether a run of readings is in step with its patterns. A right count does not prove it."""

import itertools

import numpy as np

from .arrays import FloatArray, IntArray
from .events import Flag
from .playlist import ALL_OFF, ALL_ON

REFERENCES = 4
"""The fewest reference exposures in an upload."""
CLOSING = (ALL_OFF, ALL_ON, ALL_OFF)
# Uneven, so that the references cannot all fall on one phase of the mains; even, so that no pair is split.
_RUNS = (26, 36, 30, 40, 32)
# The first patterns matter most to a picture, and their readings vary too much to show a fault by themselves.
_FIRST_RUNS = (4, 4, 6, 6, 8, 12, 18)
_RECENT = 12
_NEARBY = np.array([-4, -3, -2, -1, 1, 2, 3, 4])
# In standard deviations of one reading: noise takes a difference of two this far once in 100,000 passes.
_SIGNIFICANT = 6.0


def into_uploads(count: int, capacity: int, close_start: bool = False) -> list[list[int]]:
    """Pattern indices with reference exposures around and among them, in lists that each fit one upload.

    Each list ends off, on, off. No shift of its start, or of pairs of patterns, looks like that.
    """
    # With a zero at each end, a step of stray light cannot pass for one of the lamp.
    uploads = [[ALL_ON, ALL_OFF] if close_start and count + 4 < capacity else [ALL_ON]]
    runs = itertools.chain(_FIRST_RUNS * close_start, itertools.cycle(_RUNS))
    due = next(runs)
    for index in range(count):
        if len(uploads[-1]) + 3 >= capacity:
            uploads.append([ALL_ON])
            due = index + next(runs)
        # A list that just fits one upload gives up its inner references, not its looping.
        spare = count + 4 > capacity or len(uploads[-1]) + count - index + 3 < capacity
        if index == due and spare and len(uploads[-1]) + 4 < capacity:
            uploads[-1].append(ALL_ON)
            due += next(runs)
        uploads[-1].append(index)
    return [[*upload, *CLOSING] for upload in uploads]


def check_references(
    brightness: FloatArray, shown: list[int], full_scale: float, noise: FloatArray | None = None
) -> Flag:
    """`brightness` is the mean of each reading of one upload, and `noise` the standard deviation of each.

    Where that is known, readings are out of step only beyond it, and a dim scene is not called dark.
    """
    places = np.flatnonzero(np.equal(shown, ALL_ON))
    margin = 0.0 if noise is None else _SIGNIFICANT * float(np.sqrt(np.mean(noise[places] ** 2)))
    in_step = _ends_right(brightness, places, margin) and not _displaced(brightness, places, margin)
    span = np.ptp(brightness)
    if noise is not None or span > 0.01 * full_scale:
        return Flag.NONE if in_step else Flag.OUT_OF_STEP
    # Noise alone passes those tests now and then, so faint references must also agree with each other.
    on, off = brightness[places], brightness[[-3, -1]]
    if in_step and np.ptp(on) + np.ptp(off) < 0.25 * span and on.min() - off.max() > 0.5 * span:
        return Flag.NONE
    # Misplaced references still stand far out from the patterns between them, which noise does not.
    patterns = brightness[2:-4]
    return Flag.OUT_OF_STEP if len(patterns) > 4 and span > 10 * np.median(np.abs(np.diff(patterns))) > 0 else Flag.DARK


def _ends_right(brightness: FloatArray, places: IntArray, margin: float) -> bool:
    """Judged against the readings just before, because the light may change within a pass, and less any one spike."""
    before, on, after = brightness[-3:]
    ranked, step = np.sort(brightness[-_RECENT:]), on - max(before, after)
    return bool(
        abs(before - after) <= 0.2 * (ranked[-1] - ranked[0]) + margin
        and max(before, after) - ranked[1] <= 0.2 * (on - ranked[1]) + margin
        and step >= max(0.6 * (ranked[-2] - ranked[1]), 0.12 * (brightness[places].max() - after)) - margin
    )


def _displaced(brightness: FloatArray, places: IntArray, margin: float) -> bool:
    """Whether all-on references are dim, with readings nearby as bright as they should be. A drop-out has none."""
    light, inner = brightness - brightness[-1], places[1:-1]
    nearby = light[np.clip(inner[:, None] + _NEARBY, 0, len(light) - 4)]
    expected = np.minimum(light[:3].max(), light[places[-1]])
    dim = light[inner] < np.minimum(0.8 * expected, 0.7 * nearby.max(1)) - margin
    if np.any(dim & (nearby.max(1) > 0.85 * expected)):
        return True
    # In dim light no one reference tells, but all those after a slip do together.
    excess = np.cumsum((nearby - light[inner, None])[::-1].clip(-margin, margin / 2), 0)
    return bool(np.any(excess > 1.5 * margin * np.sqrt(np.arange(1, len(inner) + 1))[:, None]))


def check_times(times_s: FloatArray) -> Flag:
    """A lost trigger and an extra one can cancel in the count and at the references, but not in the spacing."""
    steps = np.diff(times_s)
    steps = steps[np.isfinite(steps)]
    if len(steps) < 2:
        return Flag.NONE
    period = np.median(steps)
    return Flag.OUT_OF_STEP if np.any(np.abs(steps - period) > 0.25 * period) else Flag.NONE
