"""A photodiode that collects from every mirror, with its amplifier and converter."""

import math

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
        self._sums: _PatternSums | None = None
        self._capacitor = 0.0, 0.0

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
        numbers = stage.frame_numbers(triggers // len(playlist), times_s)
        lit = np.zeros(len(triggers))
        for number in np.unique(numbers):
            scene, these = stage.on_mirrors(number), numbers == number
            if not (self._sums and self._sums.serves(playlist, scene, shares)):
                self._sums = _PatternSums(playlist, scene, shares)
            earlier = triggers[these, None] - np.arange(len(shares))
            on = np.where(earlier >= 0, self._sums.at(earlier % len(playlist)), 0).sum(1)
            lit[these] = dmd.settings.leakage * self._sums.total + (1 - dmd.settings.leakage) * on
        return lit


class _PatternSums:
    """Each pattern's light for one scene, worked out once however often the list loops."""

    def __init__(self, playlist: Playlist, scene: FloatArray, shares: FloatArray) -> None:
        self._playlist, self._scene, self._shares = playlist, scene, shares
        self.total = float(scene.sum(dtype=np.float64))
        place = playlist.placement
        (down, across), (height, width), scale = place.repeats, place.tile_shape, place.scale
        self._folded = scene[place.area].reshape(down, height, scale, across, width, scale).sum((0, 2, 3, 5))
        self._sums = np.full((len(playlist), len(shares)), np.nan)
        # What an earlier pattern leaves behind is taken in proportion to its own light.
        strongest = int(shares[:, 255].argmax())
        self._table = shares[strongest].astype(np.float32)
        self._ratios = shares[:, 255] / (shares[strongest, 255] or 1)

    def serves(self, playlist: Playlist, scene: FloatArray, shares: FloatArray) -> bool:
        return playlist is self._playlist and scene is self._scene and np.array_equal(shares, self._shares)

    def at(self, indices: IntArray) -> FloatArray:
        """`indices` (k, memory) names the pattern shown 0, 1, ... readings ago."""
        for index in np.unique(indices[np.isnan(self._sums[indices, 0])]):
            light = cv2.LUT(self._playlist.tile(index), self._table) * self._folded
            self._sums[index] = cv2.sumElems(light)[0] * self._ratios
        return np.asarray(self._sums[indices, np.arange(indices.shape[1])])
