"""What readings show of the video frames behind them. Arrays are (pictures, patterns in a picture, pixels)."""

from collections import deque
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import BoolArray, FloatArray, Pixels

_MOST_PIXELS = 4096
# Of the step from all off to all on.
_CLEAR, _FINEST = 0.7, 1e-4
_REMEMBERED = 24
_ALIKE = 3.0


def sampled(frames: Pixels, per_picture: int) -> FloatArray:
    """Enough pixels of each frame to tell patterns apart, spread evenly over it."""
    step = int(np.ceil(np.sqrt(frames[0].size / _MOST_PIXELS)))
    return frames[:, ::step, ::step].astype(np.float32).reshape(len(frames) // per_picture, per_picture, -1)


def separation(seen: FloatArray, code: BoolArray) -> tuple[float, float]:
    """Between a code's on and off readings: the least step in brightness, and the mean one."""
    brightness = seen.mean(2)
    on, off = brightness[code], brightness[~code]
    return float(on.min() - off.max()), float(on.mean() - off.mean())


class Levels:
    """The brightness and the noise of all-on readings, from the latest markers."""

    def __init__(self) -> None:
        self._step = 0.0
        self._scatters: deque[float] = deque(maxlen=_REMEMBERED)

    def learn(self, seen: FloatArray, code: BoolArray) -> None:
        self._step = separation(seen, code)[1]
        self._scatters.extend(np.mean(np.diff(seen[code], axis=0) ** 2, 1).tolist())

    def shows(self, seen: FloatArray, code: BoolArray) -> bool:
        return separation(seen, code)[0] > _CLEAR * self._step

    def differences(self, seen: FloatArray) -> "Differences":
        scatter = max(float(np.mean(self._scatters)), (_FINEST * self._step) ** 2)
        return Differences(np.mean(np.diff(seen, axis=0) ** 2, (1, 2)) / scatter, 30 / np.sqrt(seen[0].size))


@dataclass(frozen=True, eq=False)
class Differences:
    """Between each picture and the next: the mean square, over that between two all-on readings."""

    sizes: FloatArray
    margin: float
    """For chance, since a mean square of few readings scatters widely."""

    def newly_alike(self, before: "Differences | None") -> bool:
        """Whether two pictures read alike, as noise and an unsteady lamp allow, that clearly did not `before`."""
        alike = self.sizes < _ALIKE + self.margin
        return bool(np.any(alike if before is None else alike & (before.sizes > 2 * self.sizes + 4 * self.margin)))

    def repeat(self, before: "Differences | None") -> int | None:
        """Of a block with one picture too many: the pair that is a repeat, if there is no doubt which."""
        fitting = []
        for pair in np.flatnonzero(self.sizes < _ALIKE + self.margin).tolist():
            rest = replace(self, sizes=np.delete(self.sizes, pair))
            fitting += [] if rest.newly_alike(before) or (before and before.newly_alike(rest)) else [pair]
        return fitting[0] if len(fitting) == 1 else None
