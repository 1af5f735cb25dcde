"""Tells a cut or a switched lamp from motion: the scene is suddenly far from what any usual speed could make of it."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from .shot import Innovations

_REMEMBERED, _FEWEST = 8, 3
# For the picture, in variances: over what fast motion gives, and over the worst of the last few frames.
_CUT, _SUDDEN_CUT = 4.0, 8.0
# For the lamp: the least change that counts, and its size over that of the last few frames.
_SWITCH, _SUDDEN_SWITCH = 0.015, 6.0


class CutDetector:
    def __init__(self) -> None:
        self._recent = deque[tuple[float, float]](maxlen=_REMEMBERED)

    def is_surprised(self, bands: Sequence[Innovations]) -> bool:
        """By a frame. One that is no surprise is remembered."""
        errors, variance, light = (np.array(each, float) for each in zip(*bands, strict=True))
        surprise = float(np.mean(errors**2 / (variance + 1e-300)))
        light = np.abs(light.sum(0))
        bright = light > 0.2 * light.max()
        change = float(np.max(np.abs(errors.sum((0, 1)))[bright] / light[bright], initial=0))
        if len(self._recent) >= _FEWEST:
            usual, usual_change = np.max(self._recent, 0)
            if surprise > max(_CUT, _SUDDEN_CUT * usual) or change > max(_SWITCH, _SUDDEN_SWITCH * usual_change):
                return True
        self._recent.append((surprise, change))
        return False
