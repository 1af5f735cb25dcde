"""Photodiodes that collect from every mirror, each with its amplifier and converter."""

import math

import numpy as np
from scipy import constants

from ..drivers import DetectorLimits, Timing
from ..drivers.arrays import FloatArray, IntArray, Pixels
from ..drivers.bands import checked_labels
from .bucket import Bucket
from .clock import Clock
from .dmd import Run, SimulatedDmd
from .settings import PhotodiodeSettings
from .stage import Stage

_PHOTON_J = constants.h * constants.c / 650e-9
_SAMPLE_S = 1e-7


class SimulatedPhotodiode(Bucket):
    batch = 2048

    def __init__(
        self, settings: PhotodiodeSettings, dmd: SimulatedDmd, stage: Stage, clock: Clock, random: np.random.Generator
    ) -> None:
        super().__init__(dmd, stage, clock, settings.timestamps, 1 / (2 * np.pi * settings.bandwidth_hz))
        self.settings, self._random = settings, random
        self.identity, bands = "simulated photodiode", checked_labels(settings.bands)
        self.limits = DetectorLimits(
            (1, len(bands) or 1),
            settings.full_scale_v,
            settings.response,
            1e-6,
            10.0,
            1 / settings.fastest_hz,
            bands=bands,
        )
        # No two channels are alike.
        self._mismatch = 1 - settings.mismatch * np.arange(self.limits.shape[1]) / self.limits.shape[1]
        self._capacitor = np.zeros(1), 0.0

    def _expose(
        self, run: Run | None, triggers: IntArray, numbers: IntArray, times_s: FloatArray, timing: Timing
    ) -> Pixels:
        settings = self.settings
        if settings.response == "samples":
            timing = Timing(_SAMPLE_S, timing.period_s, timing.delay_s)
        photons_per_s = self._photons_per_s(run, triggers, numbers, times_s, timing) * self._mismatch
        current_a = photons_per_s * _PHOTON_J * settings.responsivity_a_per_w
        volts = current_a * settings.gain_v_per_a
        volts *= 1 - settings.compression * np.minimum(volts / settings.full_scale_v, 1)
        volts = self._coupled(np.minimum(volts, settings.clips_v or np.inf), times_s)
        # White noise through one pole, averaged over the exposure. A pole's noise bandwidth is 1 / (4 lag).
        density = 4 * self._lag_s * settings.noise_v**2 + 2 * constants.e * np.abs(current_a) * settings.gain_v_per_a**2
        lags = timing.exposure_s / self._lag_s
        variance = density / (2 * timing.exposure_s) * (1 + math.expm1(-lags) / lags)
        volts += settings.offset_v / self._mismatch + np.sqrt(variance) * self._random.standard_normal(volts.shape)
        step_v = settings.full_scale_v / (2**settings.bits - 1)
        return np.asarray((np.rint(volts / step_v) * step_v).clip(0, settings.full_scale_v))[:, None]

    def _coupled(self, volts: FloatArray, times_s: FloatArray) -> FloatArray:
        """Less the charge of an AC-coupled amplifier's capacitor. It follows the light of each reading."""
        for place, time_s in enumerate(times_s.tolist() if (coupling_s := self.settings.coupling_s) else ()):
            assert coupling_s is not None
            charge_v, last_s = self._capacitor
            charge_v = charge_v + (volts[place] - charge_v) * -math.expm1((last_s - time_s) / coupling_s)
            volts[place], self._capacitor = volts[place] - charge_v, (charge_v, time_s)
        return volts
