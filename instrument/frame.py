"""One pass through the patterns."""

import enum
from dataclasses import dataclass, field, replace

import numpy as np

from .arrays import BoolArray, FloatArray
from .sensing import Sensing


class Flag(enum.IntFlag):
    """What is wrong with a frame. The values are stored in recordings."""

    NONE = 0
    SATURATED = 1
    OUT_OF_STEP = 2
    MISSING_READINGS = 4
    DARK = 8
    DAMAGED = 16

    def describe(self) -> str:
        return ", ".join(str(flag.name).lower().replace("_", " ") for flag in self) or "good"


@dataclass(frozen=True, eq=False)
class Frame:
    sensing: Sensing
    readings: FloatArray
    """(channels, exposures), float32; a colour frame is (3, channels, exposures), in the order red, green, blue."""
    variance: FloatArray
    """Of each reading's random noise. It is infinite where the reading cannot be trusted, and `flags` says why."""
    times_s: FloatArray = field(default_factory=lambda: np.zeros(2))
    """The start of the first exposure and the end of the last, from the start of the run."""
    flags: Flag = Flag.NONE
    index: int = 0
    """Counted from 0 within the run."""

    @property
    def good(self) -> bool:
        return not self.flags

    @property
    def colour(self) -> bool:
        return self.readings.ndim == 3

    @property
    def trusted(self) -> BoolArray:
        """(channels,): which channels have all their readings."""
        if self.good:
            return np.ones(self.sensing.channels, bool)
        return np.asarray(np.isfinite(self.variance).reshape(-1, *self.variance.shape[-2:]).all((0, 2)))

    def with_gaps_flagged(self) -> "Frame":
        """The same frame, with any NaN or infinite readings marked as not to be trusted."""
        finite = np.isfinite(self.readings)
        if finite.all():
            return self
        return replace(self, variance=np.where(finite, self.variance, np.inf), flags=self.flags | Flag.MISSING_READINGS)

    def planes(self) -> list["Frame"]:
        """One grey frame for each colour, or just this frame."""
        if not self.colour:
            return [self]
        return [replace(self, readings=r, variance=v) for r, v in zip(self.readings, self.variance, strict=True)]

    def grey(self) -> "Frame":
        """The frame of the scene's luminance."""
        if not self.colour:
            return self
        luma = np.array([0.299, 0.587, 0.114], np.float32)
        return replace(
            self, readings=np.tensordot(luma, self.readings, 1), variance=np.tensordot(luma**2, self.variance, 1)
        )

    def uncertainty(self) -> FloatArray:
        """The variance that a processor should assume: random noise, plus the error of `sensing` itself."""
        if not self.sensing.model_error:
            return self.variance
        return np.asarray(self.variance + (self.sensing.model_error * self.readings.mean(-1, keepdims=True)) ** 2)
