"""What happens to the light and the optics at given triggers."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter

from ..drivers.arrays import FloatArray, IntArray
from .optics import Relay
from .settings import FaultSettings


class Disturbances:
    """Triggers are numbered as the detector counts them. Those in `faults` count from `first`."""

    def __init__(self, faults: FaultSettings, first: int) -> None:
        self._faults, self._first = faults, first

    def lamp(self, numbers: IntArray) -> FloatArray:
        """A factor on the lamp's brightness."""
        factors = np.ones(len(numbers))
        for trigger, factor in self._faults.lamp_steps:
            factors[numbers >= self._first + trigger] *= factor
        return np.asarray(factors * ~np.isin(numbers - self._first, self._faults.dropouts))

    def room(self, numbers: IntArray) -> FloatArray:
        """Added light, as a share of white."""
        shares = np.zeros(len(numbers))
        for trigger, share in self._faults.room_steps:
            shares[numbers >= self._first + trigger] += share
        for trigger, share in self._faults.spikes:
            shares[numbers == self._first + trigger] += share
        return shares

    def relay(self, relay: Relay, number: int) -> Relay:
        """As it is after this trigger."""
        for trigger, shift_px in self._faults.knocks:
            if number == self._first + trigger:
                relay = replace(relay, mirrors=relay.mirrors - shift_px * np.gradient(relay.mirrors, axis=2))
        for trigger, blur in self._faults.defocus:
            if number == self._first + trigger:
                relay = replace(relay, kernel=gaussian_filter(np.pad(relay.kernel, int(3 * blur) + 1), blur))
        return relay
