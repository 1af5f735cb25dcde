"""A DMD that shows greys by pulse-width modulation, and sends a trigger with each pattern."""

from dataclasses import dataclass

import numpy as np

from ..drivers import Depth, DeviceError, Modulator, ModulatorLimits, Playlist, Timing, UploadProgress
from ..drivers.arrays import ByteArray, FloatArray
from ..drivers.timing import check_load
from .clock import Clock
from .settings import DmdSettings

_LEVELS = np.arange(256)
_BITS = _LEVELS[:, None] >> np.arange(7, -1, -1) & 1
# The most significant plane comes first.
_PLANE_EDGES = np.append(0, np.cumsum(2 ** np.arange(7, -1, -1))) / 255


@dataclass(frozen=True, eq=False)
class Run:
    """A list that is playing. Trigger k leaves at `start_s + k * timing.period_s`."""

    playlist: Playlist
    timing: Timing
    start_s: float
    loop: bool


class SimulatedDmd(Modulator):
    def __init__(self, settings: DmdSettings, clock: Clock, grey_response: FloatArray | None = None) -> None:
        """`grey_response` (256,), from 0 to 1, replaces the bend in the settings."""
        self.settings = settings
        self.identity = "simulated DMD"
        depths = {
            1: Depth(settings.binary_capacity, settings.binary_shortest_s),
            8: Depth(settings.grey_capacity, settings.grey_shortest_s),
        }
        self.limits = ModulatorLimits(settings.shape, depths, settings.gap_s)
        share = _LEVELS / 255
        self.grey_response = (
            share - 4 * settings.grey_bend * share * (1 - share) if grey_response is None else grey_response
        )
        self.uploads = 0
        self.run: Run | None = None
        self.held = Playlist.of([np.zeros(settings.shape, np.uint8)])
        """What the mirrors show while no list is playing."""
        self._dark = self.held
        self._clock = clock
        self.loaded: tuple[Playlist, Timing] | None = None

    def load(self, playlist: Playlist, timing: Timing, progress: UploadProgress | None = None) -> None:
        check_load(self.limits, playlist, timing)
        if self.run:
            raise DeviceError("The DMD cannot load patterns while it is playing. Stop it first.")
        self.loaded = None
        steps = len(playlist) if self.settings.upload_s_per_pattern else 1
        for step in range(steps):
            self._clock.wait_until(self._clock.now_s() + self.settings.upload_s_per_pattern)
            if progress:
                progress(step + 1, steps)
        self.loaded = playlist, timing
        self.uploads += 1

    def upload_s(self, playlist: Playlist) -> float:
        return len(playlist) * self.settings.upload_s_per_pattern

    def start(self, loop: bool = False) -> None:
        if self.loaded is None:
            raise DeviceError("The DMD has no patterns to play. Load some first.")
        self.run, self.held = Run(*self.loaded, self._clock.now_s(), loop), self._dark

    def show(self, mirrors: ByteArray) -> None:
        self.run, self.held = None, Playlist.of([Playlist.of([mirrors]).render(0, self.limits.shape).copy()])

    def stop(self) -> None:
        self.run = None

    def close(self) -> None:
        self.run, self.held = None, self._dark

    def on_share(self, run: Run, window: Timing, lag_s: float = 0.0, later: int = 0) -> FloatArray:
        """(256,): for each mirror value, the share of a detector's exposure for which it is on.

        The detector may lag, as a single pole with time constant `lag_s`, and be reading a pattern `later` ones on.
        """
        settings, show_s = self.settings, run.timing.show_s
        edges_s = np.maximum(
            show_s * (_PLANE_EDGES if run.playlist.bits == 8 else np.array([0, 1])), settings.settling_s
        )
        opens_s = window.delay_s + later * run.timing.period_s - settings.latency_s - edges_s
        seen = (_step_integral(opens_s + window.exposure_s, lag_s) - _step_integral(opens_s, lag_s)) / window.exposure_s
        planes = -np.diff(seen)
        if run.playlist.bits == 1:
            return np.asarray((_LEVELS > 0) * planes[0])
        return np.asarray(_BITS @ planes * self.grey_response * 255 / np.maximum(_LEVELS, 1))


def _step_integral(time_s: FloatArray, lag_s: float) -> FloatArray:
    """The integral, up to `time_s`, of the response to light that comes on at time 0."""
    time_s = np.maximum(time_s, 0)
    return np.asarray(time_s + lag_s * np.expm1(-time_s / lag_s)) if lag_s else time_s
