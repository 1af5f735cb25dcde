"""A camera behind the relay, with the noise of the EMVA 1288 linear model."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import cv2
import numpy as np

from ..drivers import DetectorLimits, Playlist, Timing
from ..drivers.arrays import FloatArray, IntArray, Pixels
from .clock import Clock
from .detector import SimulatedDetector
from .dmd import Run, SimulatedDmd
from .optics import Relay
from .settings import CameraSettings
from .stage import Stage

_GAUSSIAN_FROM_ELECTRONS = 200


@dataclass(frozen=True, eq=False)
class Sensor:
    """Each pixel's own response, the same in every frame."""

    settings: CameraSettings
    efficiency: FloatArray
    """Electrons per photon."""
    dark_current: FloatArray
    """Electrons per second."""
    offset_dn: FloatArray

    @classmethod
    def drawn(cls, settings: CameraSettings, random: np.random.Generator) -> Self:
        gains, offsets = random.standard_normal((2, *settings.shape), np.float32)
        efficiency = settings.quantum_efficiency * (1 + settings.prnu * gains)
        dark_current = np.full(settings.shape, settings.dark_current_electrons_per_s, np.float32)
        efficiency.flat[random.integers(gains.size, size=settings.dead_pixels)] = 0
        # Hot pixels fill their well in 3 to 100 ms.
        fill_s = 10 ** random.uniform(-2.5, -1, settings.hot_pixels)
        well = settings.full_scale_dn / settings.gain_dn_per_electron
        dark_current.flat[random.integers(gains.size, size=settings.hot_pixels)] = well / fill_s
        offset_dn = settings.dark_dn + settings.gain_dn_per_electron * settings.dsnu_electrons * offsets
        return cls(settings, efficiency, dark_current, offset_dn)

    def read_out(self, photons: FloatArray, exposure_s: float, random: np.random.Generator) -> Pixels:
        """One frame in DN, from the mean number of photons on each pixel."""
        settings = self.settings
        electrons = photons * self.efficiency
        bright = electrons.max() > _GAUSSIAN_FROM_ELECTRONS
        electrons += self.dark_current * np.float32(exposure_s)
        np.maximum(electrons, 0, out=electrons)
        noise = random.standard_normal(settings.shape, np.float32)
        if bright:
            noise *= np.sqrt(electrons + np.float32(settings.read_noise_electrons**2))
        else:
            noise *= settings.read_noise_electrons
            electrons = random.poisson(electrons).astype(np.float32)
        noise += electrons
        noise *= settings.gain_dn_per_electron
        noise += self.offset_dn
        noise.clip(0, settings.full_scale_dn, out=noise)
        # The twin of a camera that gives floats has no whole numbers to round to.
        return np.rint(noise, out=noise).astype(np.uint16) if 255 <= settings.full_scale_dn < 2**16 else noise


class SimulatedCamera(SimulatedDetector):
    batch = 4

    def __init__(
        self, sensor: Sensor, relay: Relay, dmd: SimulatedDmd, stage: Stage, clock: Clock, random: np.random.Generator
    ) -> None:
        settings = sensor.settings
        super().__init__(dmd, stage, clock, settings.timestamps)
        self.sensor, self.relay, self._random = sensor, relay, random
        self.identity = "simulated camera"
        self.limits = DetectorLimits(
            settings.shape, settings.full_scale_dn, "integrates", 20e-6, 10.0, 1 / settings.fastest_hz, settings.gap_s
        )
        self._lit: tuple[FloatArray, FloatArray] | None = None

    @cached_property
    def _white_area(self) -> float:
        return float(np.median(self.relay.area[self.relay.area > 0]))

    def _expose(self, run: Run | None, triggers: IntArray, times_s: FloatArray, timing: Timing) -> Pixels:
        dmd, stage = self._dmd, self._stage
        playlist = run.playlist if run else dmd.held
        on_share = dmd.on_share(run, timing) if run else dmd.grey_response
        white = stage.light.photons_per_mirror_s * timing.exposure_s
        passed = white * (dmd.settings.leakage + (1 - dmd.settings.leakage) * on_share)
        loops, indices = np.divmod(triggers, len(playlist))
        room = np.float32(stage.room_light * white * self._white_area)
        frames = []
        lamps, numbers = stage.lamp(times_s, timing.exposure_s), stage.frame_numbers(loops, times_s)
        for index, lamp, number in zip(indices, lamps, numbers, strict=True):
            photons = self._photons(playlist, index, lamp * passed, number) + room
            frames.append(self.sensor.read_out(photons, timing.exposure_s, self._random))
        return np.stack(frames)

    def _photons(self, playlist: Playlist, index: int, passed: FloatArray, number: int) -> FloatArray:
        scene, window = self._stage.on_mirrors(number), self.relay.window
        if self._lit is None or self._lit[0] is not scene:
            self._lit = scene, (scene[window] * self.relay.illumination[window]).astype(np.float32)
        light = cv2.LUT(playlist.render(index, self._dmd.limits.shape)[window], passed.astype(np.float32))
        light *= self._lit[1]
        return self.relay.image(light)
