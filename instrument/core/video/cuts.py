"""Tells a cut or a switched lamp from motion: the scene is suddenly far from what any usual speed could make of it."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from .shot import Forecast

_REMEMBERED, _FEWEST = 8, 3
# The least that counts: of the detail's power that is new, and of the lamp's change.
_LEAST = np.array([0.5, 0.015])
# Over the worst of the last few frames.
_SUDDEN = np.array([3.0, 4.0])


class CutDetector:
    def __init__(self) -> None:
        self._recent = deque[list[float]](maxlen=_REMEMBERED)

    def is_surprised(self, bands: Sequence[Forecast]) -> bool:
        """By a frame. One that is no surprise is remembered."""
        errors, detail, pedestal = (np.array(each, float) for each in zip(*bands, strict=True))
        found = [
            float(np.sum(errors**2) / (2 * np.sum(detail**2) or np.inf)),
            float(abs(np.vdot(errors, detail + pedestal)) / (np.sum((detail + pedestal) ** 2) or np.inf)),
        ]
        if len(self._recent) >= _FEWEST and np.any(found > np.maximum(_LEAST, _SUDDEN * np.max(self._recent, 0))):
            return True
        self._recent.append(found)
        return False
