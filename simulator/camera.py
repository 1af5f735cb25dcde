"""A camera behind the relay, with the noise of the EMVA 1288 linear model."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import cv2
import numpy as np
from scipy.special import ndtri

from ..drivers import DetectorLimits, Playlist, Timing
from ..drivers.arrays import FloatArray, IntArray, Pixels, Shape
from .clock import Clock
from .detector import SimulatedDetector
from .dmd import Run, SimulatedDmd
from .optics import Relay
from .settings import CameraSettings
from .stage import Stage

_GAUSSIAN_FROM_ELECTRONS = 200
_MOST_KEPT_BYTES = 2**28
_NORMAL_QUANTILES = ndtri((np.arange(2**16) + 0.5) / 2**16).astype(np.float32)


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
        # OpenCV's fused steps, in place, keep pace with a real camera.
        electrons = photons * self.efficiency
        bright = electrons.max() > _GAUSSIAN_FROM_ELECTRONS
        cv2.scaleAdd(self.dark_current, exposure_s, electrons, electrons)
        noise = _standard_normal(settings.shape, random)
        if bright:
            spread = electrons + np.float32(settings.read_noise_electrons**2)
            cv2.accumulateProduct(noise, np.sqrt(np.abs(spread, out=spread), out=spread), electrons)
        else:
            electrons = random.poisson(electrons.clip(0)).astype(np.float32) + settings.read_noise_electrons * noise
        # The twin of a camera that gives floats has no whole numbers to round to.
        kind = cv2.CV_16U if 255 <= settings.full_scale_dn < 2**16 else cv2.CV_32F
        frame = cv2.addWeighted(electrons, settings.gain_dn_per_electron, self.offset_dn, 1, 0, dtype=kind)
        return np.asarray(cv2.threshold(frame, settings.full_scale_dn, 0, cv2.THRESH_TRUNC, frame)[1])


def _standard_normal(shape: Shape, random: np.random.Generator) -> FloatArray:
    """By table, which reaches 4.3 standard deviations and is five times quicker than NumPy's own."""
    count = shape[0] * shape[1]
    draws = random.bit_generator.random_raw(-(-count // 4)).view(np.uint16)
    return np.asarray(_NORMAL_QUANTILES.take(draws[:count], mode="wrap").reshape(shape))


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
        self._images: _PatternImages | None = None

    @cached_property
    def _white_area(self) -> float:
        return float(np.median(self.relay.area[self.relay.area > 0]))

    def _expose(
        self, run: Run | None, triggers: IntArray, numbers: IntArray, times_s: FloatArray, timing: Timing
    ) -> Pixels:
        dmd, stage = self._dmd, self._stage
        playlist = run.playlist if run else dmd.held
        on_share = dmd.on_share(run, timing) if run else dmd.grey_response
        white = stage.light.photons_per_mirror_s * timing.exposure_s
        passed = (white * (dmd.settings.leakage + (1 - dmd.settings.leakage) * on_share)).astype(np.float32)
        loops, indices = np.divmod(triggers, len(playlist))
        frames = []
        lamps, rooms = self._light(numbers, times_s, timing.exposure_s)
        rooms *= white * self._white_area
        seen = zip(*stage.seen(loops, times_s, timing.exposure_s), strict=True)
        for index, number, lamp, room, (pair, shares) in zip(indices, numbers, lamps, rooms, seen, strict=True):
            scene, following = stage.on_mirrors(pair[0]), stage.on_mirrors(pair[int(shares[1] > 0)])
            if run and (relay := self.disturbances.relay(self.relay, number)) is not self.relay:
                self.relay, self._images = relay, None
            if not (self._images and self._images.serves(playlist, scene, passed)):
                self._images = _PatternImages(self.relay, playlist, scene, passed)
            photons = self._images.at(index, bool(run and run.loop) and len(stage.scene) == 1, following, shares[1])
            photons = photons * np.float32(lamp) + np.float32(room) if lamp != 1 or room else photons
            frames.append(self.sensor.read_out(photons, timing.exposure_s, self._random))
        return np.stack(frames)


class _PatternImages:
    """Each pattern's photons on the sensor for one scene, kept while the list loops."""

    def __init__(self, relay: Relay, playlist: Playlist, scene: FloatArray, passed: FloatArray) -> None:
        self._relay, self._playlist, self._scene, self._passed = relay, playlist, scene, passed
        self._lit = self._light_of(scene[relay.window])
        # One array, since the system maps a large one several times quicker than many small ones.
        room = min(len(playlist), _MOST_KEPT_BYTES // relay.area.nbytes)
        self._store = np.empty((room, *relay.area.shape), np.float32)
        self._kept: dict[int, FloatArray] = {}

    def serves(self, playlist: Playlist, scene: FloatArray, passed: FloatArray) -> bool:
        return playlist is self._playlist and scene is self._scene and np.array_equal(passed, self._passed)

    def _light_of(self, scene: FloatArray) -> FloatArray:
        return (scene * self._relay.illumination[self._relay.window]).astype(np.float32, copy=False)

    def at(self, index: int, keep: bool, following: FloatArray, share: float) -> FloatArray:
        """With a `share` of the `following` picture of a video."""
        if index in self._kept:
            return self._kept[index]
        light = cv2.LUT(self._playlist.render(index, self._scene.shape)[self._relay.window], self._passed)
        window = self._relay.window
        light *= (
            cv2.addWeighted(self._lit, 1 - share, self._light_of(following[window]), share, 0) if share else self._lit
        )
        image = self._relay.image(light)
        if keep and len(self._kept) < len(self._store):
            self._kept[index] = self._store[len(self._kept)]
            self._kept[index][:] = image
        return image
