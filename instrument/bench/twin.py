"""A simulated twin of a real rig, from its calibration, for trying patterns and exposures off the bench."""

from collections.abc import Callable

import cv2
import numpy as np
from scipy import constants

from ...calibration import Calibration
from ...calibration.optics import Optics
from ...drivers import SettingsError
from ...simulator import PRESETS, Rig, SimulatorSettings
from ...simulator.camera import Sensor
from ...simulator.optics import Relay

Adjust = Callable[[SimulatorSettings], SimulatorSettings]


def build_twin(calibration: Calibration, adjust: Adjust = lambda settings: settings) -> Rig:
    """`adjust` may change what a calibration cannot know, such as the devices' speed, or the lamp."""
    dmd = {
        "shape": calibration.devices.modulator_shape,
        "leakage": max(0.0, calibration.leakage / (1 + calibration.leakage)),
        "settling_s": 0.0,
        "latency_s": 0.0,
    }
    if calibration.bands:
        raise SettingsError("A detector with bands has no twin. Use sim:colour or sim:spectrometer.")
    if calibration.optics is None:
        rig = Rig(adjust(_photodiode(calibration).changed(dmd=dmd)), grey_response=calibration.grey_response)
        rig.stage.beam = calibration.beam.on_mirrors(calibration.devices.modulator_shape) if calibration.beam else None
    else:
        dmd["grey_shortest_s"] = min(calibration.response.exposure_s, PRESETS["testbed"].dmd.grey_shortest_s)
        rig = _camera(calibration, calibration.optics, PRESETS["testbed"].changed(dmd=dmd), adjust)
    rig.modulator.identity, rig.detector.identity = calibration.devices.modulator, calibration.devices.detector
    return rig


def _camera(calibration: Calibration, optics: Optics, base: SimulatorSettings, adjust: Adjust) -> Rig:
    response, geometry = calibration.response, optics.geometry
    dn_per_electron = response.shot_gain or calibration.devices.full_scale * 1e-9
    typical = float(np.median(optics.gain[optics.interior]))
    # The calibration's halo is on top of the core, and the simulator's is a share of the whole.
    whole = 1 / (1 - optics.halos[:, 0].sum())
    white_electrons = typical * whole * (1 + calibration.leakage) / dn_per_electron
    camera = {
        "shape": calibration.devices.detector_shape,
        "full_scale_dn": calibration.devices.full_scale,
        "gain_dn_per_electron": dn_per_electron,
        "quantum_efficiency": 1.0,
        "read_noise_electrons": np.sqrt(response.read_variance) / dn_per_electron,
    }
    light = {"photons_per_mirror_s": white_electrons / response.exposure_s / geometry.mirrors_per_pixel**2}
    settings = adjust(base.changed(camera=camera, light=light))
    assert settings.camera is not None

    illumination = np.zeros(settings.dmd.shape, np.float32)
    rim = cv2.convexHull(np.rint(geometry.mirrors[::-1, geometry.field].T).astype(np.int32))
    cv2.fillConvexPoly(illumination, rim, 1.0)
    area = np.full(optics.gain.shape, geometry.mirrors_per_pixel**2, np.float32)
    halos = tuple((float(share), float(sigma)) for share, sigma in optics.halos)
    relay = Relay(illumination, geometry.mirrors, optics.kernels[0], area, halos)
    # Two dark frames leave each pixel's rate noisy, so only hot pixels keep their own.
    dark_dn = response.dark(response.exposure_s)
    rate = max(0.0, float(np.median(response.dark_rate)))
    current = np.where(optics.gain > 0, rate, response.dark_rate.clip(0))
    offset = (dark_dn - current * response.exposure_s).astype(np.float32)
    sensor = Sensor(settings.camera, optics.gain / typical, (current / dn_per_electron).astype(np.float32), offset)
    return Rig(settings, relay, sensor, calibration.grey_response)


def _photodiode(calibration: Calibration) -> SimulatorSettings:
    response, base = calibration.response, PRESETS["photodiode"]
    assert base.photodiode is not None
    lag_s = max(calibration.settling_s / np.log(1000), 1e-7)
    white_v = calibration.white.item() * (1 + calibration.leakage)
    volts_per_photon_s = constants.h * constants.c / 650e-9 * base.photodiode.responsivity_a_per_w
    # The gain sets the shot noise: a variance of e * gain / exposure for each volt.
    gain = max(response.shot_gain * response.exposure_s / constants.e, 1.0)
    photodiode = {
        "gain_v_per_a": gain,
        "bandwidth_hz": 1 / (2 * np.pi * lag_s),
        "noise_v": np.sqrt((response.read_variance + response.rounding_variance) * response.exposure_s / (2 * lag_s)),
        "offset_v": response.dark(response.exposure_s).item(),
        "compression": float(np.clip(response.curvature * calibration.devices.full_scale, 0, 0.4)),
        "full_scale_v": calibration.devices.full_scale,
        "bits": 24,
    }
    photons = white_v / (volts_per_photon_s * gain * np.prod(calibration.devices.modulator_shape))
    return base.changed(photodiode=photodiode, light={"photons_per_mirror_s": photons})
