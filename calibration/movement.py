"""Whether the rig has moved since it was calibrated, from eight exposures of whatever it is looking at."""

from dataclasses import dataclass

import numpy as np

from ..drivers import Detector, Hooks, Modulator
from ..drivers.arrays import BoolArray, FloatArray
from .exposure import peak
from .fringes import slopes
from .model import Calibration
from .optics import Optics
from .probe import Probe

MOVED_MIRRORS = 1.0
"""Beyond this, a calibration no longer fits its rig."""
_TILES = 3
_FEWEST_PIXELS = 24


@dataclass(frozen=True)
class Movement:
    shift_mirrors: float
    """RMS over the lit part of the field. It is infinite if the patterns are nowhere near their old places."""
    error_mirrors: float
    """Its uncertainty. It is infinite if too little of the field was lit to tell."""
    contrast: float = 1.0
    """Of fine fringes, as a share of what the calibration expects. It falls as focus is lost."""

    def exceeds(self, mirrors: float) -> bool:
        return self.shift_mirrors > mirrors + 3 * self.error_mirrors


def measure_movement(
    modulator: Modulator,
    detector: Detector,
    calibration: Calibration,
    exposure_s: float,
    hooks: Hooks,
    delay_s: float = 0.0,
) -> Movement:
    optics = calibration.optics
    assert optics is not None, "a photodiode has no geometry"
    probe = Probe(modulator, detector, hooks, delay_s)
    fine = max(16.0, 5 * optics.geometry.mirrors_per_pixel, 8 * optics.blur_mirrors)
    periods = (fine, 3.7 * fine)
    # One axis at a time, which uploads quickly, and no square waves, whose harmonics alias on a coarse sensor.
    axes = np.ogrid[: probe.shape[0], : probe.shape[1]]
    images = [np.rint(127.5 + 127.5 * np.cos(2 * np.pi * axis / p)).astype(np.uint8) for p in periods for axis in axes]
    result = probe.measure(probe.playlist(images), probe.timing(8, exposure_s))
    off = probe.frames(result.all_off)[0]
    on = probe.frames(result.all_on).mean(0) - off
    frames = probe.frames(result.patterns[::2] + result.patterns[1::2]) / 2 - off
    lit = (on > 0.1 * peak(on)) & ~result.saturated.any(0).reshape(on.shape)
    if np.count_nonzero(lit & ~optics.geometry.field) > max(_FEWEST_PIXELS, np.count_nonzero(lit) / 2):
        return Movement(np.inf, 0.0, 0.0)
    found = [
        _tiles(frame, on, lit & optics.interior, optics, period) for frame, period in zip(frames, periods, strict=True)
    ]
    if not len(found[0]):
        return Movement(0.0, np.inf)
    (shifts, errors, contrasts), (far, _, far_contrasts) = (np.moveaxis(tiles, 1, 0) for tiles in found)
    if np.median(far_contrasts) < 0.5:
        return Movement(np.inf, 0.0, float(np.median(contrasts)))
    # The fine fringes measure the shift, and the coarse ones say by how many of their periods it is out.
    shifts = far if np.median(contrasts) < 0.3 else shifts + fine * np.rint((far - shifts) / fine)
    trust = 1 / (errors**2 + np.median(errors) ** 2)
    shift, error = (float(np.sqrt(2 * np.average(values**2, weights=trust))) for values in (shifts, errors))
    return Movement(shift, error, float(np.median(contrasts)))


def _tiles(frame: FloatArray, on: FloatArray, where: BoolArray, optics: Optics, period: float) -> FloatArray:
    """(tiles, 3, 2): each part of the field's shift, its uncertainty and the contrast, along rows and columns."""
    pixels = np.argwhere(where)
    if len(pixels) < _FEWEST_PIXELS:
        return np.zeros((0, 3, 2))
    phases = 2 * np.pi * optics.geometry.mirrors[:, where] / period
    # The last two terms allow for the scene's own edges, which pull the phase towards their bright side.
    terms = [on[where][None], on[where] * np.cos(phases), -on[where] * np.sin(phases)]
    design = np.concatenate([*terms, slopes(on, optics.geometry)[:, where] * np.sin(phases)]).T.astype(float)
    offsets = np.arange(len(optics.kernels[0])) - len(optics.kernels[0]) // 2
    expected = 0.5 * optics.kernels[0].sum(0) @ np.cos(2 * np.pi * offsets / period)
    across = int(np.clip(np.sqrt(len(pixels)) * optics.geometry.mirrors_per_pixel / 120, 1, _TILES))
    tile = (across * (pixels - pixels.min(0)) // (np.ptp(pixels, axis=0) + 1)) @ [across, 1]
    results = []
    for members in (tile == number for number in range(across**2)):
        if np.count_nonzero(members) < _FEWEST_PIXELS:
            continue
        inverse = np.linalg.pinv(design[members].T @ design[members])
        weights = inverse @ design[members].T @ frame[where][members]
        scatter = np.std(frame[where][members] - design[members] @ weights)
        amplitude = np.hypot(weights[1:3], weights[3:5]) + 1e-12
        radians = np.arctan2(weights[3:5], weights[1:3]), scatter * np.sqrt(np.diag(inverse)[3:5]) / amplitude
        results.append([*(angle * period / (2 * np.pi) for angle in radians), amplitude / abs(weights[0]) / expected])
    return np.reshape(results, (-1, 3, 2))
