"""What a user would assume without calibrating. It exists to show what calibration is worth."""

from dataclasses import replace

import numpy as np

from .model import Calibration
from .optics import Geometry, Optics


def nominal(calibration: Calibration, mirrors_per_pixel: float) -> Calibration:
    """A camera centred on the DMD and square to it, at the designed scale, with no blur, shading or bent greys.

    It keeps the noise, the field, the bad pixels and which way up the camera is, which a glance would tell.
    """
    assert calibration.optics is not None
    found, shape = calibration.optics.geometry, calibration.devices.detector_shape
    pixels = np.indices(shape) - (np.array(shape)[:, None, None] - 1) / 2
    centre = (np.array(calibration.devices.modulator_shape)[:, None, None] - 1) / 2
    square = np.sign(found.jacobian) * (np.abs(found.jacobian) >= np.abs(found.jacobian).max(1, keepdims=True))
    mirrors = (centre + mirrors_per_pixel * np.tensordot(square, pixels, 1)).astype(np.float32)
    half = int(mirrors_per_pixel / 2 + 0.5)
    box = np.clip(mirrors_per_pixel / 2 + 0.5 - np.abs(np.arange(-half, half + 1)), 0, 1)
    kernels = np.zeros((6, len(box), len(box)), np.float32)
    kernels[0] = np.outer(box, box) / box.sum() ** 2
    gain = np.float32(np.median(calibration.white[found.field])) * (calibration.optics.gain > 0)
    optics = Optics(Geometry(mirrors, found.field), kernels, np.zeros((0, 2)), gain, found.field, np.zeros((0, *shape)))
    return replace(calibration, optics=optics, grey_response=np.linspace(0, 1, 256))
