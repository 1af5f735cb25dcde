"""A DMD or a projector that the computer sees as a second monitor. It shows one image at a time."""

import time
from contextlib import ExitStack

import numpy as np
from pydantic import NonNegativeFloat, NonNegativeInt

from .arrays import ByteArray
from .interfaces import Depth, Modulator, ModulatorLimits
from .playlist import Playlist
from .screen import Screen


class Monitor(Modulator):
    """Nothing tells a computer when a frame has reached the mirrors. `muxcam check` measures `latency_s` optically."""

    def __init__(self, screen: NonNegativeInt | str | None = None, latency_s: NonNegativeFloat = 0.2) -> None:
        self.latency_s = latency_s
        self._screen = Screen(screen)
        # A projector spreads every level, white included, over a whole frame.
        depth = Depth(2**31, self._screen.frame_s, cycle_s=self._screen.frame_s)
        self.limits = ModulatorLimits(self._screen.shape, {1: depth, 8: depth}, triggered=False)
        self.identity = "monitor"
        with ExitStack() as on_failure:
            on_failure.callback(self.close)
            self.show(np.zeros(self.limits.shape, np.uint8))
            on_failure.pop_all()

    def show(self, mirrors: ByteArray) -> None:
        picture = Playlist.of([mirrors])
        self._screen.show(picture.tile(0) * np.uint32(0x010101), picture.placement)
        time.sleep(self.latency_s)

    def close(self) -> None:
        self._screen.close()
