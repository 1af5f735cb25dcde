"""A photodiode that collects from every mirror, with its amplifier and converter."""

import math
from collections import deque

import cv2
import numpy as np
from scipy import constants

from ..drivers import DetectorLimits, Playlist, Timing
from ..drivers.arrays import FloatArray, IntArray, Pixels
from .clock import Clock
from .detector import SimulatedDetector
from .dmd import Run, SimulatedDmd
from .settings import PhotodiodeSettings
from .stage import Stage

_PHOTON_J = constants.h * constants.c / 650e-9
_SAMPLE_S = 1e-7
_SHORT_LIST = 256


class SimulatedPhotodiode(SimulatedDetector):
    batch = 2048

    def __init__(
        self, settings: PhotodiodeSettings, dmd: SimulatedDmd, stage: Stage, clock: Clock, random: np.random.Generator
    ) -> None:
        super().__init__(dmd, stage, clock, settings.timestamps)
        self.settings, self._random = settings, random
        self.identity = "simulated photodiode"
        self.limits = DetectorLimits(
            (1, 1), settings.full_scale_v, settings.response, 1e-6, 10.0, 1 / settings.fastest_hz
        )
        self._lag_s = 1 / (2 * np.pi * settings.bandwidth_hz)
        self._patterns: _Patterns | None = None
        self._sums = deque[_PatternSums](maxlen=2)
        self._capacitor = 0.0, 0.0

    def arm(self, timing: Timing, count: int | None) -> None:
        # Before the clock runs, as a real bench uploads its patterns.
        if self._dmd.loaded:
            self._study(self._dmd.loaded[0])
        super().arm(timing, count)

    def _study(self, playlist: Playlist) -> "_Patterns":
        if self._patterns is None or self._patterns.playlist is not playlist:
            self._patterns = _Patterns(playlist)
        return self._patterns

    def _expose(
        self, run: Run | None, triggers: IntArray, numbers: IntArray, times_s: FloatArray, timing: Timing
    ) -> Pixels:
        settings, stage = self.settings, self._stage
        if settings.response == "samples":
            timing = Timing(_SAMPLE_S, timing.period_s, timing.delay_s)
        lamp, room = self._light(numbers, times_s, timing.exposure_s)
        mirrors = lamp * self._mirrors_lit(run, triggers, times_s, timing) + room * math.prod(self._dmd.limits.shape)
        current_a = mirrors * stage.light.photons_per_mirror_s * _PHOTON_J * settings.responsivity_a_per_w
        volts = current_a * settings.gain_v_per_a
        volts *= 1 - settings.compression * np.minimum(volts / settings.full_scale_v, 1)
        volts = self._coupled(np.minimum(volts, settings.clips_v or np.inf), times_s)
        # White noise through one pole, averaged over the exposure. A pole's noise bandwidth is 1 / (4 lag).
        density = 4 * self._lag_s * settings.noise_v**2 + 2 * constants.e * np.abs(current_a) * settings.gain_v_per_a**2
        lags = timing.exposure_s / self._lag_s
        variance = density / (2 * timing.exposure_s) * (1 + math.expm1(-lags) / lags)
        volts += settings.offset_v + np.sqrt(variance) * self._random.standard_normal(len(volts))
        step_v = settings.full_scale_v / (2**settings.bits - 1)
        return np.asarray((np.rint(volts / step_v) * step_v).clip(0, settings.full_scale_v)).reshape(-1, 1, 1)

    def _coupled(self, volts: FloatArray, times_s: FloatArray) -> FloatArray:
        """Less the charge of an AC-coupled amplifier's capacitor. It follows the light of each reading."""
        for place, time_s in enumerate(times_s.tolist() if (coupling_s := self.settings.coupling_s) else ()):
            assert coupling_s is not None
            charge_v, last_s = self._capacitor
            charge_v += (volts[place] - charge_v) * -math.expm1((last_s - time_s) / coupling_s)
            volts[place], self._capacitor = volts[place] - charge_v, (charge_v, time_s)
        return volts

    def _mirrors_lit(self, run: Run | None, triggers: IntArray, times_s: FloatArray, timing: Timing) -> FloatArray:
        """How many white mirrors' worth of light each reading sees, with what lingers of earlier patterns."""
        dmd, stage = self._dmd, self._stage
        playlist = run.playlist if run else dmd.held
        shares = np.array([dmd.grey_response])
        if run:
            memory = int((12 * self._lag_s + dmd.settings.latency_s) / run.timing.period_s) + 2
            shares = np.array([dmd.on_share(run, timing, self._lag_s, later) for later in range(memory)])
        numbers, parts = stage.seen(triggers // len(playlist), times_s, timing.exposure_s)
        earlier, lit = triggers[:, None] - np.arange(len(shares)), np.zeros(len(triggers))
        patterns = self._study(playlist)
        for number in np.unique(numbers[parts > 0]):
            scene, weights = stage.on_mirrors(number), np.sum(parts * (numbers == number), 1)
            if not (sums := next((each for each in self._sums if each.serves(patterns, scene, shares)), None)):
                self._sums.append(sums := _PatternSums(patterns, scene, shares))
            these, leakage = weights > 0, dmd.settings.leakage
            on = np.where(earlier[these] >= 0, sums.at(earlier[these] % len(playlist)), 0).sum(1)
            lit[these] += weights[these] * (leakage * sums.total + (1 - leakage) * on)
        return lit


class _Patterns:
    """A list of patterns. Hadamard's are each one row and its opposite, and knowing that keeps pace with 20 kHz."""

    def __init__(self, playlist: Playlist) -> None:
        self.playlist = playlist
        self._stripes = _stripes(playlist) if playlist.bits == 1 and len(playlist) > _SHORT_LIST else None

    def light(self, indices: IntArray, scene: FloatArray, table: FloatArray) -> FloatArray:
        """What each passes of `scene`, where `table` has the share for each mirror value."""
        if self._stripes is None:
            return np.array([cv2.sumElems(cv2.LUT(self.playlist.tile(n), table) * scene)[0] for n in indices])
        down, across = (each[indices].astype(float) for each in self._stripes)
        return np.asarray(table[255] * (scene.sum(dtype=float) + np.vecdot(down @ scene, across)) / 2)


def _stripes(playlist: Playlist) -> tuple[IntArray, IntArray] | None:
    """Two rows of ±1 for each binary pattern, whose outer product is 1 where it is on. None if any has no such form."""
    down, across = (np.empty((len(playlist), side), bool) for side in playlist.placement.tile_shape)
    for index in range(len(playlist)):
        on = playlist.tile(index) > 0
        down[index], across[index] = on[:, 0] == on[0, 0], on[0]
        if not np.array_equal(on, down[index, :, None] == across[index]):
            return None
    return np.where(down, np.int8(1), np.int8(-1)), np.where(across, np.int8(1), np.int8(-1))


class _PatternSums:
    """Each pattern's light for one scene, worked out once however often the list loops."""

    def __init__(self, patterns: _Patterns, scene: FloatArray, shares: FloatArray) -> None:
        self._patterns, self._scene, self._shares = patterns, scene, shares
        self.total, place = cv2.sumElems(scene)[0], patterns.playlist.placement
        (down, across), (height, width), scale = place.repeats, place.tile_shape, place.scale
        rows = scene[place.area].reshape(down, height, scale, -1).sum((0, 2))
        self._folded = rows.reshape(height, across, width, scale).sum((1, 3))
        self._sums = np.full(len(patterns.playlist), np.nan)
        # What an earlier pattern leaves behind is taken in proportion to its own light.
        strongest = int(shares[:, 255].argmax())
        self._table = shares[strongest].astype(np.float32)
        self._ratios = shares[:, 255] / (shares[strongest, 255] or 1)

    def serves(self, patterns: _Patterns, scene: FloatArray, shares: FloatArray) -> bool:
        return patterns is self._patterns and scene is self._scene and np.array_equal(shares, self._shares)

    def at(self, indices: IntArray) -> FloatArray:
        """`indices` (k, memory) names the pattern shown 0, 1, ... readings ago."""
        new = np.unique(indices[np.isnan(self._sums[indices])])
        self._sums[new] = self._patterns.light(new, self._folded, self._table)
        return np.asarray(self._sums[indices] * self._ratios)
