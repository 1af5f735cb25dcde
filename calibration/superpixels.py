"""Lays blocks over the field, and works out which pixels make each one's reading."""

import numpy as np
from scipy import ndimage, sparse

from ..drivers import Placement
from ..drivers.arrays import FloatArray, IntArray, Shape
from ..drivers.bands import roles
from .channels import Channels, Halo
from .errors import CalibrationError
from .footprints import footprints
from .model import Calibration
from .optics import Geometry, Optics

COARSE_PIXELS = 4.5
"""With fewer pixels than this across a block, binning would lose too much, and each pixel is a channel."""
_COVERED = 0.85
_SMALLEST_MODEL_ERROR = 3e-4


def place_blocks(calibration: Calibration, block: Shape, scale: int) -> Placement:
    """A grid of blocks, centred on the camera's field and covering it."""
    assert calibration.optics is not None
    shape = np.array(calibration.devices.modulator_shape)
    low, high = np.clip(calibration.optics.geometry.bounds + 0.5, 0, shape)
    side = np.array(block) * scale
    repeats = np.maximum(np.ceil((high - low - 1) / side), 1).astype(int)
    origin = np.clip(np.rint((low + high - repeats * side) / 2), 0, np.maximum(shape - repeats * side, 0)).astype(int)
    return Placement(block, _pair(origin), _pair(repeats), scale, _pair(shape))


def derive_channels(calibration: Calibration, placement: Placement, exposure_s: float) -> Channels:
    response, optics = calibration.response, calibration.optics
    if optics is None:
        return _photodiode(calibration, placement, exposure_s)
    geometry = optics.geometry
    side = np.array(placement.tile_shape) * placement.scale
    per_pixel = bool(side.min() / geometry.mirrors_per_pixel < COARSE_PIXELS)
    shares = _block_shares(geometry, placement)
    positions = _measured_blocks(shares, geometry, placement, 0.1 if per_pixel else _COVERED)
    shares = shares[positions[:, 0] * placement.repeats[1] + positions[:, 1]]
    gain = optics.gain.ravel()
    cells: IntArray
    if per_pixel:
        near_field = ndimage.binary_dilation(geometry.field, iterations=2).ravel()
        pixels = np.flatnonzero((gain > 0) & near_field & (shares.sum(0) > 0.2))
        shares = sparse.eye_array(gain.size, format="csr")[pixels]
        grid, cells, cell_px = optics.gain.shape, np.transpose(np.unravel_index(pixels, optics.gain.shape)), 1.0
    else:
        grid, cells, cell_px = placement.repeats, positions, np.sqrt(side.prod()) / geometry.mirrors_per_pixel
    # Dividing by the gain gives every block the same even response, whatever dust or shading its pixels have.
    per_dn = np.divide(_areas(geometry).ravel() / placement.scale**2, gain, np.zeros(gain.size), where=gain > 0)
    weights = sparse.csr_array(shares * per_dn, dtype=np.float32)
    weights.eliminate_zeros()
    weights.indices, weights.indptr = weights.indices.astype(np.int32), weights.indptr.astype(np.int32)
    white = weights @ gain
    read_variance = weights.power(2).sum(1) * response.read_variance
    shot_gain = response.shot_gain * (weights.power(2) @ gain) / white
    windows, corners = footprints(optics, weights, placement)
    model_error = _model_error(optics, weights, white, read_variance + shot_gain * white / 2)
    halos = optics.halos / np.array([1, cell_px])
    halo = Halo(halos, grid, cells, (shares @ gain / white).astype(np.float32)) if len(halos) else None
    scale, noise = response.scale(exposure_s), response.noise_scale(exposure_s)
    weights.data /= np.float32(scale)
    return Channels(
        placement,
        positions,
        weights,
        calibration.devices.full_scale,
        weights @ response.offset.ravel(),
        read_variance * noise / scale**2,
        shot_gain * response.shot_scale(exposure_s) / scale,
        model_error=model_error,
        footprints=windows,
        corners=corners,
        per_pixel=per_pixel,
        halo=halo,
    )


def _photodiode(calibration: Calibration, placement: Placement, exposure_s: float) -> Channels:
    response, bands, shape = calibration.response, calibration.bands, calibration.devices.modulator_shape
    light, flat_field, own = 1.0, None, bands or response
    if calibration.beam:
        (height, width), scale = placement.tile_shape, placement.scale
        cells = calibration.beam.on_mirrors(shape)[placement.area].reshape(height, scale, width, scale).mean((1, 3))
        light = max(float(cells.mean()), 1e-3)
        flat_field = cells / np.float32(light)
    pixels = np.full(calibration.white.size, light**-1 * np.prod(shape) / placement.scale**2)
    pixels[roles(bands.labels if bands else ())[2]] = 1
    weight = pixels / (calibration.white.ravel() * response.scale(exposure_s))
    read_variance = weight**2 * (own.read_variance * response.noise_scale(exposure_s) + response.rounding_variance)
    return Channels(
        placement,
        np.zeros((1, 2), int),
        sparse.diags_array(weight, format="csr"),
        calibration.devices.full_scale,
        weight * response.dark(exposure_s).ravel(),
        read_variance,
        weight * own.shot_gain * response.shot_scale(exposure_s),
        own.curvature / weight,
        2 * calibration.figures["check_error"],
        flat_field=flat_field,
    )


def _block_shares(geometry: Geometry, placement: Placement) -> sparse.csr_array:
    """(blocks in row order, pixels): the share of each pixel that lies in each block."""
    width = geometry.mirrors_per_pixel
    by_axis = []
    for mirrors, start, pixels in zip(geometry.mirrors, placement.origin, placement.tile_shape, strict=True):
        side = pixels * placement.scale
        low = mirrors.ravel() + 0.5 - start - width / 2
        blocks = np.floor(low / side).astype(int) + np.arange(int(width // side) + 2)[:, None]
        inside = np.minimum(low + width, (blocks + 1) * side) - np.maximum(low, blocks * side)
        by_axis.append((blocks, inside.clip(0) / width))
    (rows, down), (cols, across) = by_axis
    rows, cols, pixel, share = np.broadcast_arrays(
        rows[:, None], cols, np.arange(rows.shape[1]), down[:, None] * across
    )
    keep = (share > 1e-3) & (rows >= 0) & (rows < placement.repeats[0]) & (cols >= 0) & (cols < placement.repeats[1])
    shape = (placement.repeats[0] * placement.repeats[1], geometry.field.size)
    return sparse.csr_array((share[keep], (rows[keep] * placement.repeats[1] + cols[keep], pixel[keep])), shape)


def _measured_blocks(shares: sparse.csr_array, geometry: Geometry, placement: Placement, covered: float) -> IntArray:
    """Those that get some light, and of which the sensor sees at least the share `covered`."""
    sides = []
    for part, pixels, count in zip(placement.area, placement.tile_shape, placement.repeats, strict=True):
        sides.append(np.diff(np.minimum(np.arange(count + 1) * pixels * placement.scale, part.stop - part.start)))
    on_dmd, areas = np.outer(*sides).ravel(), _areas(geometry).ravel()
    chosen = (shares @ areas >= covered * on_dmd) & (shares @ (areas * geometry.field.ravel()) > 0.005 * on_dmd)
    if not chosen.any():
        raise CalibrationError("No whole block fits on the camera. Use a smaller block or fewer mirrors per pixel.")
    return np.argwhere(chosen.reshape(placement.repeats))


def _areas(geometry: Geometry) -> FloatArray:
    """Each pixel's area, in mirrors. Near the edge of the fitted map its slopes are rough, so there it is typical."""
    (a, b), (c, d) = (np.gradient(axis) for axis in geometry.mirrors)
    areas = np.abs(a * d - b * c)
    return np.asarray(np.where(geometry.field, areas, np.median(areas[geometry.field])))


def _model_error(optics: Optics, weights: sparse.csr_array, white: FloatArray, noise_variance: FloatArray) -> float:
    """The error on the calibration's check patterns, as these channels see it, beyond their noise."""
    checked = weights @ (optics.gain * optics.interior).ravel() > 0.9 * white
    if not checked.any() or not len(optics.residuals):
        return _SMALLEST_MODEL_ERROR
    errors = (weights @ optics.residuals.reshape(len(optics.residuals), -1).T)[checked] ** 2
    excess = (errors - noise_variance[checked, None]) / (white[checked, None] / 2) ** 2
    return float(np.sqrt(max(np.minimum(excess, np.quantile(excess, 0.99)).mean(), _SMALLEST_MODEL_ERROR**2)))


def _pair(values: IntArray) -> Shape:
    return int(values[0]), int(values[1])
