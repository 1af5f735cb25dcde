"""A whole simulated bench: a stage, a DMD and a detector, joined by a trigger line."""

import numpy as np

from ..drivers import SettingsError
from ..drivers.arrays import FloatArray
from .camera import Sensor, SimulatedCamera
from .clock import Clock
from .detector import FaultKind, SimulatedDetector
from .disturbances import Disturbances
from .dmd import SimulatedDmd
from .optics import Relay, build_relay
from .photodiode import SimulatedPhotodiode
from .settings import SimulatorSettings
from .spectrometer import SimulatedSpectrometer
from .stage import Stage


class Rig:
    """A simulated bench: a `modulator` and a `detector` on one `clock`, and the `stage` that holds the true scene."""

    def __init__(
        self,
        settings: SimulatorSettings,
        relay: Relay | None = None,
        sensor: Sensor | None = None,
        grey_response: FloatArray | None = None,
    ) -> None:
        """The last three replace what the settings would give, for the twin of a real rig."""
        self.settings = settings
        self.clock = Clock(settings.realtime)
        self.stage = Stage(settings.dmd.shape, settings.light, settings.scene_fps, settings.seed)
        self.modulator = SimulatedDmd(settings.dmd, self.clock, grey_response)
        fixed, noise = np.random.default_rng(settings.seed).spawn(2)
        self.detector: SimulatedDetector
        if sum(map(bool, (settings.photodiode, settings.spectrometer, settings.camera))) != 1:
            raise SettingsError("A simulated bench has a camera, a photodiode or a spectrometer. Check its preset.")
        if settings.spectrometer and not settings.optics:
            self.detector = SimulatedSpectrometer(settings.spectrometer, self.modulator, self.stage, self.clock, noise)
        elif settings.photodiode and not settings.optics:
            self.detector = SimulatedPhotodiode(settings.photodiode, self.modulator, self.stage, self.clock, noise)
        elif settings.camera and settings.optics:
            sensor = sensor or Sensor.drawn(settings.camera, fixed)
            relay = relay or build_relay(settings.optics, settings.dmd.shape, settings.camera.shape, fixed)
            self.detector = SimulatedCamera(sensor, relay, self.modulator, self.stage, self.clock, noise)
        else:
            raise SettingsError("A simulated camera has optics, and no other detector has. Check the bench's preset.")
        self.detector.cable_connected = settings.faults.trigger_cable
        self._faults_due = True

    def begin_acquisition(self) -> None:
        """The faults in the settings count their triggers from the first call of this."""
        faults = self.settings.faults
        planned: dict[FaultKind, tuple[int, ...]] = {
            "lost": faults.lost_triggers,
            "extra": faults.extra_triggers,
            "failed": faults.failed_readings,
            "disconnect": faults.disconnections,
        }
        for kind, numbers in planned.items():
            for number in numbers if self._faults_due else ():
                self.detector.inject(kind, number)
        if self._faults_due:
            self.detector.disturbances = Disturbances(faults, self.detector.triggers)
        self._faults_due = False
