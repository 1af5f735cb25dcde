"""A photodiode's voltage, as any digitizer reads it."""

from dataclasses import dataclass

import numpy as np

from .arrays import FloatArray
from .errors import SettingsError

# A converter's last code lies a little short of its nominal range.
_USABLE = 0.999


@dataclass(frozen=True)
class Amplifier:
    range_v: float
    """The digitizer's."""
    clips_v: float | None = None
    """An amplifier that clips below that range raises no flag of its own."""
    inverted: bool = False

    def __post_init__(self) -> None:
        if self.clips_v and self.clips_v > self.range_v:
            raise SettingsError(f"clips_v = {self.clips_v:g} is above the input's range of {self.range_v:g} V.")

    @property
    def full_scale(self) -> float:
        return min(self.clips_v or np.inf, _USABLE * self.range_v)

    def __str__(self) -> str:
        return f"{self.range_v:g} V{', inverted' if self.inverted else ''}"

    def light(self, volts: FloatArray) -> FloatArray:
        """(k, 1, 1), growing with the light. An overload of either sign, such as a meter's 9.9e37, is full scale."""
        signed = np.minimum(-volts if self.inverted else volts, self.full_scale)
        return np.where(np.abs(volts) >= _USABLE * self.range_v, self.full_scale, signed).reshape(-1, 1, 1)
