"""Calibration of a block camera."""

from dataclasses import replace

import cv2
import numpy as np

from ..drivers import Timing
from ..drivers.arrays import BoolArray, FloatArray
from .blur import blur_images, fit_blur, random_cells
from .errors import CalibrationError
from .exposure import Dark, choose_exposure, measure_dark, trimmed_mean
from .flat import Flat, is_textured, measure_flat, pixel_gains
from .fringes import Fringes, fine_geometry, rough_geometry
from .grey import GreyStripes
from .halo import scattered
from .model import Calibration, Devices, Response
from .optics import Geometry, Optics
from .probe import Ask, Probe

_START_S = 5e-3
_CHECK_CELLS_PX = (1.5, 3.0, 7.0)


def calibrate_camera(probe: Probe, ask: Ask) -> Calibration:
    ask("dark")
    dark = measure_dark(probe, _START_S, 2)
    ask("white")
    exposure_s, integrates = choose_exposure(probe, dark, _START_S)
    timing, shape = probe.timing(8, exposure_s), probe.shape

    # The first list finds the field and the scale, which the second needs in order to suit them.
    rough, lit, on, off = _first_look(probe, timing)
    fringes, bands = Fringes.fine(shape, rough.mirrors_per_pixel), GreyStripes.across(rough, lit, shape)
    checks = [random_cells(rough, shape, size, 100 + n, grey=True) for n, size in enumerate(_CHECK_CELLS_PX)]
    uniform = [np.full((1, 1), value, np.uint8) for value in (255, 255, 255, 0)]
    lists = [fringes.images(), blur_images(rough, shape), bands.images(), checks, uniform]
    second = probe.measure(probe.playlist([image for images in lists for image in images]), timing, compact=True)

    # A large camera's frames fill the memory, so each group is float32 only while it is used.
    groups = np.split(np.flatnonzero(second.shown >= 0), np.cumsum([len(images) for images in lists[:-1]]))
    on = np.concatenate([on, second.all_on, second.values[groups[-1][:3]]])
    off = np.concatenate([off, second.all_off, second.values[groups[-1][3:]]])
    flat = measure_flat(probe.frames(on), probe.frames(off), probe.full_scale)
    del on, off

    def taken(group: int) -> FloatArray:
        frames = probe.frames(second.values[groups[group]])
        frames -= flat.off
        return frames

    response = _response(dark, flat, timing.exposure_s, integrates)

    interior = _interior(flat, rough, 3.0)
    geometry, scatter = fine_geometry(taken(0), fringes, flat, rough, interior)
    kernels, halos = fit_blur(taken(1), lists[1], flat.white, geometry, interior)
    pixel_noise = float(np.sqrt(np.mean(flat.variance[interior])) / np.mean(flat.white[interior]))
    grey_response, nonlinearity = bands.measure(taken(2), flat.white, pixel_noise)

    textured = is_textured(flat)
    clean_white = flat.white - scattered(flat.white, halos)
    optics = Optics(geometry, kernels, halos, clean_white, interior, np.zeros((0, *interior.shape), np.float32))
    interior = _interior(flat, geometry, optics.blur_mirrors)
    residuals = []
    for frame, image in zip(((each - scattered(each, halos)) for each in taken(3)), checks, strict=True):
        predicted = clean_white * optics.blurred(grey_response.astype(np.float32)[image])
        residuals.append(interior * (frame * (predicted[interior].sum() / frame[interior].sum()) - predicted))
    gain = pixel_gains(flat, clean_white, interior, textured)
    optics = replace(optics, gain=gain, interior=interior, residuals=np.array(residuals, np.float32))

    figures = {
        "exposures": probe.exposures,
        "fringe_scatter_mirrors": scatter,
        "check_error": _check_error(optics, flat),
        "nonlinearity": nonlinearity,
        "lamp_scatter": flat.lamp_scatter,
        "textured": textured,
    }
    leakage = float((flat.off - response.dark(timing.exposure_s))[interior].sum() / flat.white[interior].sum())
    devices = Devices.of(probe.modulator, probe.detector)
    return Calibration(
        devices, response, flat.white, grey_response, leakage, optics, 0.0, {k: float(v) for k, v in figures.items()}
    )


def _first_look(probe: Probe, timing: Timing) -> tuple[Geometry, BoolArray, FloatArray, FloatArray]:
    """A rough map, the lit pixels, and the readings with all mirrors on and off."""
    images = Fringes.coarse(probe.shape).images() + Fringes.middle(probe.shape).images()
    first = probe.measure(probe.playlist(images), timing, compact=True)
    flat = measure_flat(probe.frames(first.all_on), probe.frames(first.all_off), probe.full_scale)
    frames = probe.frames(first.patterns)
    frames -= flat.off
    return rough_geometry(frames, flat, probe.shape), flat.lit, first.all_on, first.all_off


def _interior(flat: Flat, geometry: Geometry, blur_mirrors: float) -> BoolArray:
    interior = flat.inside(1.2 + 3 * blur_mirrors / geometry.mirrors_per_pixel)
    if np.count_nonzero(interior) < 60:
        raise CalibrationError(
            "Too few pixels see the inside of the field. Focus the camera, or enlarge the field on it."
        )
    return interior


def _response(dark: Dark, flat: Flat, exposure_s: float, integrates: bool) -> Response:
    """By photon transfer: the variance of the all-on frames against that of the dark ones."""
    brighter = float((flat.white + flat.off - dark.levels[0])[flat.lit].mean())
    shot_gain = max(0.0, trimmed_mean(flat.variance[flat.lit]) - dark.variances[0]) / brighter
    dark_charge = max(0.0, float(np.median(dark.levels[0] - dark.offset)))
    read_variance = max(dark.variances[0] - shot_gain * dark_charge, 0.0)
    return Response(exposure_s, integrates, dark.offset, dark.rate, read_variance, shot_gain)


def _check_error(optics: Optics, flat: Flat) -> float:
    """RMS error beyond the noise, in patches of about 8 mirrors, as a share of white."""
    size = max(1, round(8 / optics.geometry.mirrors_per_pixel))
    whole = cv2.erode(optics.interior.astype(np.uint8), np.ones((size, size), np.uint8)) > 0

    def patches(frame: FloatArray) -> FloatArray:
        return np.asarray(cv2.blur(frame, (size, size))[whole if whole.any() else optics.interior])

    errors = np.mean([patches(residual) ** 2 for residual in optics.residuals])
    noise = 0.55 * patches(flat.variance).mean() / size**2
    return float(np.sqrt(max(errors - noise, 0)) / patches(flat.white).mean())
