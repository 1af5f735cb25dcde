"""Faults of a photodiode's amplifier that no curve can correct: clipping at either end, and AC coupling.

Any still, lit scene will do, because the same rows of mirrors are added to dark and to bright backgrounds.
"""

import numpy as np

from ..drivers import Playback, Timing
from .probe import Probe
from .verdict import Finding

# Of every eight rows, those that are on. Row 0 is then added to each.
_BACKGROUNDS = ((), (2, 6), (1, 3, 4, 6, 7), (1, 2, 3, 4, 5, 6, 7))
_REPEATS, _REST, _HOLD = 6, 8, 48
_SIGNIFICANT = 6.0
# As shares of all on. Less at the top is a bend, and less at zero is mended frame by frame.
_LEAST_CLIPPED_AT_TOP, _LEAST_CLIPPED_AT_ZERO, _LEAST_DROOP = 4e-3, 1e-3, 5e-4
# More than a lamp drifts in that time.
_LEAST_SAG = 0.05


def check_amplifier(probe: Probe, timing: Timing) -> Finding:
    steps = np.array([np.isin(np.arange(8), (*rows, *added)) for rows in _BACKGROUNDS for added in ((), (0,))])
    # In a random order, so that flicker cannot keep time with them.
    order = np.random.default_rng(0).permutation(len(steps) * _REPEATS)
    held = np.tile(np.repeat([[False], [True], [False]], (_REST, _HOLD, _REST), 0), (2, 8))
    rows = np.arange(probe.shape[0])[:, None] % 8
    playlist = probe.playlist([np.uint8(255) * each[rows] for each in (*held, *steps[order // _REPEATS])], bits=1)
    values = (
        Playback(probe.modulator, probe.detector, playlist, timing, verify=False, hooks=probe.hooks)
        .once()
        .values.ravel()
    )
    probe.exposures += len(values)

    before, lit, after = np.split(values[: len(held)].astype(float).reshape(2, -1), (_REST, _REST + _HOLD), 1)
    white = lit.max() - after.mean()
    # An AC-coupled amplifier sags under steady light, and then falls short of its dark level by as much.
    shortfall = before.mean(1) - after.mean(1)
    error = np.sqrt(np.mean(np.diff(before) ** 2 + np.diff(after) ** 2) / 2 / _REST)
    # A converter that stops at zero hides that, so the sag counts by itself if it is deep, or ends on that floor.
    sag, scatter = lit[:, :2].mean(1) - lit[:, -_REST:].mean(1), np.diff(lit[:, _REST:]).std()
    sagging = sag.min() > max((_LEAST_SAG if np.ptp(after) else _LEAST_DROOP) * white, _SIGNIFICANT * scatter)
    if sagging or shortfall.min() > max(_LEAST_DROOP * white, _SIGNIFICANT * error):
        advice = "Steady light fades from the readings. Set the amplifier and the digitizer's input to DC coupling."
        return Finding(
            "Amplifier",
            "AC-coupled",
            "poor",
            advice,
        )

    levels = values[len(held) :].astype(float)[np.argsort(order)].reshape(len(_BACKGROUNDS), 2, _REPEATS)
    rises, errors = np.diff(levels.mean(2))[:, 0], np.sqrt(levels.var(2, ddof=1).sum(1) / _REPEATS)
    # A smooth bend makes the rises change along a line, which the middle two give.
    for end, weights, least in ((3, (0, 2, -5, 3), _LEAST_CLIPPED_AT_TOP), (0, (3, -5, 2, 0), _LEAST_CLIPPED_AT_ZERO)):
        lost, error = -np.dot(weights, rises) / 3, np.linalg.norm(np.multiply(weights, errors)) / 3
        flat = rises.max() / 3 - rises[end] > _SIGNIFICANT * np.linalg.norm(errors)
        if flat or (lost > max(least * white, _SIGNIFICANT * error) and rises[3 - end] > rises.max() / 3):
            return _clipping(bool(end), float(levels[end, end // 3].mean()))
    return Finding("Amplifier", "DC-coupled, and not clipping")


def _clipping(at_top: bool, level: float) -> Finding:
    if at_top:
        advice = (
            f"Readings stop rising at about {level:.3g}, below full scale. Dim the lamp or lower the gain, "
            "and give that limit as clips_v in [detector], or as full_scale in a class of your own."
        )
        return Finding("Amplifier", "clips below full scale", "poor", advice)
    advice = "Faint light all reads the same. Raise the amplifier's offset, or use an input that reads negative values."
    return Finding("Amplifier", "clips at zero", "poor", advice)
