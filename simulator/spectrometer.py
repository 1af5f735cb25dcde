"""A fibre spectrometer: a line of pixels, each of which counts the photons of one wavelength."""

import numpy as np

from ..drivers import DetectorLimits, Timing
from ..drivers.arrays import FloatArray, IntArray, Pixels
from .bucket import Bucket
from .clock import Clock
from .dmd import Run, SimulatedDmd
from .settings import SpectrometerSettings
from .stage import Stage


class SimulatedSpectrometer(Bucket):
    batch = 256

    def __init__(
        self, settings: SpectrometerSettings, dmd: SimulatedDmd, stage: Stage, clock: Clock, random: np.random.Generator
    ) -> None:
        super().__init__(dmd, stage, clock, True)
        self.settings, self._random, self.identity = settings, random, "simulated spectrometer"
        bands = tuple(np.linspace(*settings.range_nm, settings.pixels).tolist())
        self.limits = DetectorLimits(
            (1, len(bands)), settings.full_scale_dn, "integrates", 1e-5, 10.0, 1 / settings.fastest_hz, bands=bands
        )
        # The lamp's spectrum and the grating's efficiency together, which fall towards either end.
        self._efficiency = settings.ends ** (np.linspace(-1, 1, len(bands)) ** 2) * settings.efficiency
        self._dark_dn = settings.dark_dn * (1 + 0.1 * np.sin(np.arange(len(bands))))

    def _expose(
        self, run: Run | None, triggers: IntArray, numbers: IntArray, times_s: FloatArray, timing: Timing
    ) -> Pixels:
        settings = self.settings
        electrons = self._photons_per_s(run, triggers, numbers, times_s, timing) * self._efficiency * timing.exposure_s
        noise = np.sqrt(electrons.clip(0) + settings.read_noise_electrons**2)
        counts = (
            electrons + noise * self._random.standard_normal(noise.shape, np.float32)
        ) * settings.gain_dn_per_electron
        counts *= 1 - settings.compression * np.minimum(counts / settings.full_scale_dn, 1)
        return np.asarray(np.rint(counts + self._dark_dn).clip(0, settings.full_scale_dn), np.float32)[:, None]
