"""What a calibration knows. It is plain arrays and numbers, and holds no formula for any one kind of optics."""

import json
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Self

import h5py
import numpy as np

from ..drivers import Detector, Modulator
from ..drivers.arrays import BoolArray, ByteArray, FloatArray, Shape
from ..drivers.bands import Labels
from . import storage
from .beam import Beam
from .errors import CalibrationError
from .optics import Optics


@dataclass(frozen=True)
class Devices:
    """What was calibrated."""

    modulator: str
    modulator_shape: Shape
    detector: str
    detector_shape: Shape
    full_scale: float

    @classmethod
    def of(cls, modulator: Modulator, detector: Detector) -> Self:
        limits = detector.limits
        return cls(
            modulator.identity, modulator.limits.shape, detector.identity, limits.shape, float(limits.full_scale)
        )


@dataclass(frozen=True, eq=False)
class Response:
    """How the detector turns light into readings, in its own units."""

    exposure_s: float
    """At which the figures here, and the calibration's `white`, hold."""
    integrates: bool
    """Whether a reading grows with the exposure."""
    offset: FloatArray
    """(height, width): the dark reading at no exposure."""
    dark_rate: FloatArray
    """(height, width): its growth per second."""
    read_variance: float
    shot_gain: float
    """Variance per unit of reading above `offset`."""
    noise_exponent: float = 0.0
    """The variance goes as the exposure to this power: -1 for a meter that averages white noise, 1 for dark counts."""
    rounding_variance: float = 0.0
    """Of a photodiode's converter, on top of those and the same at any exposure."""
    curvature: float = 0.0
    """v + curvature * v² is linear in light, for v above `offset`. Only a photodiode's is corrected."""

    def dark(self, exposure_s: float) -> FloatArray:
        return np.asarray(self.offset + self.dark_rate * np.float32(exposure_s))

    def scale(self, exposure_s: float) -> float:
        """The reading at this exposure, for light that reads 1 at the calibrated one."""
        return exposure_s / self.exposure_s if self.integrates else 1.0

    def noise_scale(self, exposure_s: float) -> float:
        return float((exposure_s / self.exposure_s) ** self.noise_exponent)

    def shot_scale(self, exposure_s: float) -> float:
        """The same for `shot_gain`. Collected photons are Poisson at any exposure."""
        return 1.0 if self.integrates else self.noise_scale(exposure_s)


@dataclass(frozen=True, eq=False)
class BandResponse:
    """For a detector with bands, these replace the single figures of `Response`. Each is (channels,)."""

    names: str
    """Their labels, as a JSON list."""
    read_variance: FloatArray
    shot_gain: FloatArray
    curvature: FloatArray
    usable: BoolArray
    """False where the white card gave too little light."""

    @cached_property
    def labels(self) -> Labels:
        return tuple(json.loads(self.names))


@dataclass(frozen=True, eq=False)
class Calibration:
    """How light from the mirrors reaches the detector. One calibration serves every pattern set, block and exposure.

    `devices` identifies the bench. `response` has the detector's dark level and noise, and `bands` those of each band.
    """

    devices: Devices
    response: Response
    white: FloatArray
    """(height, width): the white card with all mirrors on, less the same with all off."""
    grey_response: FloatArray
    """(256,): the light at each mirror value, from 0 for off to 1 for on."""
    leakage: float
    """The light with all mirrors off, stray light included, as a share of `white`."""
    optics: Optics | None = None
    """None for a photodiode."""
    settling_s: float = 0.0
    """From a trigger until a photodiode is within 0.1% of its final value."""
    figures: dict[str, float] = field(default_factory=dict)
    """How well it went; `assess` explains them."""
    bands: BandResponse | None = None
    beam: Beam | None = None
    """For a photodiode whose light is uneven, or falls on only a part of the mirrors."""

    def check_devices(self, found: Devices) -> None:
        """Raise `CalibrationError` if these are not the devices that were calibrated."""
        for name in (item.name for item in fields(Devices)):
            then, now = getattr(self.devices, name), getattr(found, name)
            if then != now:
                raise CalibrationError(
                    f"This calibration is for another bench: its {name.replace('_', ' ')} is {then!r}, and this "
                    f"bench's is {now!r}. Calibrate this bench with muxcam calibrate."
                )

    def predict(self, mirrors: ByteArray, exposure_s: float | None = None) -> FloatArray:
        """The detector's frame of the white card through a whole mirror image, without noise."""
        exposure_s = exposure_s or self.response.exposure_s
        passed = self.grey_response.astype(np.float32)[mirrors]
        light = self.white * self.share(passed) if self.optics is None else self.optics.predict(passed)
        return self.response.dark(exposure_s) + (light + self.leakage * self.white) * self.response.scale(exposure_s)

    def share(self, passed: FloatArray) -> float:
        """Of the white card's light on a photodiode, given the share that each mirror passes."""
        return float(
            passed.mean() if self.beam is None else np.vdot(passed, self.beam.on_mirrors(passed.shape)) / passed.size
        )

    def save(self, path: Path | str, force: bool = False) -> None:
        """Write an HDF5 file. An existing file is replaced only with `force`."""
        storage.save(self, Path(path), force)

    @classmethod
    def load(cls, path: Path | str) -> Self:
        """Read a file that `save` or muxcam calibrate wrote."""
        return storage.load(cls, Path(path))

    def write(self, group: h5py.Group) -> None:
        """Store it in a group of an open HDF5 file."""
        storage.write(self, group)

    @classmethod
    def read(cls, group: h5py.Group) -> Self:
        """The reverse of `write`."""
        return storage.read(cls, group)
