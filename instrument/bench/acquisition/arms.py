"""Takes the lamp's noise out of a pass, by a reference photodiode or by the DMD's second arm."""

import numpy as np

from ....calibration.channels import Channels
from ....drivers import Pass
from ....drivers.bands import Labels, roles
from ...core import BoolArray, FloatArray

# With less of its calibrated light, the reference would only amplify noise.
_LEAST_LAMP = 0.05
# In standard deviations. In less light, the pattern is a better guide to the arms' proportion than their readings.
_BRIGHT = 30.0
# Of all on: what it usually adds to a reading with half the mirrors on.
_IMBALANCE, _FEWEST_PATTERNS = 5e-4, 32


def combined(
    channels: Channels, labels: Labels, one: Pass, variance: FloatArray, passed: FloatArray
) -> tuple[FloatArray, FloatArray, BoolArray]:
    """Each band's light, its variance and where it saturated, (exposures, bands), from all the detector's channels.

    `passed` (exposures,) is the share of the mirrors that are on.
    """
    (signals, complements, reference), light = roles(labels), channels.linear(one.values)
    off, saturated = channels.linear(one.all_off), one.saturated[:, signals]
    if len(reference):
        lamp = light[:, reference].clip(_LEAST_LAMP)
        light, off = light / lamp, off / off[:, reference].clip(_LEAST_LAMP)
        variance = (variance + light**2 * variance[:, reference]) / lamp**2
        saturated = saturated | one.saturated[:, reference]
    if not len(complements):
        return light[:, signals] - off[:, signals].mean(0), variance[:, signals], saturated
    # The two arms add up to the lamp's light, whatever the pattern. Its changes fall on each in proportion.
    total = light[:, signals] + light[:, complements]
    is_bright = total > _BRIGHT * np.sqrt(variance[:, signals] + variance[:, complements])
    share = np.where(is_bright, light[:, signals] / np.where(is_bright, total, 1), passed[:, None].astype(np.float32))
    steady = light[:, signals] - share * (total - total.mean(0)) - off[:, signals].mean(0)
    variance = (1 - share) ** 2 * variance[:, signals] + share**2 * variance[:, complements]
    return steady - _imbalance(steady, passed, total.mean(0)), variance, saturated | one.saturated[:, complements]


def _imbalance(light: FloatArray, passed: FloatArray, total: FloatArray) -> FloatArray:
    """What a slight error in the arms' gains adds. The later patterns show it, as their own detail averages out."""
    shape = 4 * passed * (1 - passed)
    later = np.flatnonzero(shape > 0.5)[-np.count_nonzero(shape > 0.5) // 2 :]
    if len(later) < _FEWEST_PATTERNS:
        return np.zeros_like(light)
    is_on = passed > 0.999
    left = (light[later] - np.outer(passed[later], light[is_on].mean(0))) / shape[later, None]
    expected = (_IMBALANCE * total) ** 2
    return np.outer(shape, left.mean(0) * expected / (expected + left.var(0) / len(later) + 1e-30)).astype(np.float32)
