"""Blur and halo, fitted to frames of random binary cells at several sizes."""

import cv2
import numpy as np
from scipy import fft, ndimage
from scipy.optimize import nnls

from ..drivers.arrays import BoolArray, ByteArray, FloatArray, Shape
from .flat import sample_pixels
from .halo import scattered, spread
from .optics import Geometry

_MOST_SAMPLES = 20_000
_TAIL = 5e-4


def random_cells(geometry: Geometry, shape: Shape, size_px: float, seed: int, grey: bool = False) -> ByteArray:
    """Over the field only, which keeps the upload short."""
    size = max(2, round(size_px * geometry.mirrors_per_pixel))
    random = np.random.default_rng(seed)
    cells = random.integers(0, 256, (shape[0] // size + 2, shape[1] // size + 2), np.uint8)
    cells = cells if grey else (cells > 127) * np.uint8(255)
    margin = 20 + 3 * geometry.mirrors_per_pixel
    (top, left), (bottom, right) = np.maximum(geometry.bounds + np.array([[-margin], [margin]]), 0).astype(int)
    rows, cols = ((np.arange(side) + random.integers(size)) // size for side in shape)
    image = np.zeros(shape, np.uint8)
    image[top:bottom, left:right] = cells[rows[top:bottom]][:, cols[left:right]]
    return image


def blur_images(geometry: Geometry, shape: Shape) -> list[ByteArray]:
    """From about a pixel, for the blur, to a third of the field, for the halo."""
    widest_px = max(6.0, float(np.sqrt(np.count_nonzero(geometry.field))) / 3)
    sizes = [0.7, 1.2, *np.geomspace(2, widest_px, 6)]
    return [random_cells(geometry, shape, size, seed) for seed, size in enumerate(sizes)]


def fit_blur(
    frames: FloatArray, images: list[ByteArray], white: FloatArray, geometry: Geometry, interior: BoolArray
) -> tuple[FloatArray, FloatArray]:
    """The kernels and halos of `Optics`, from frames less the all-off level.

    First comes a non-negative mix of Gaussians on the pixel's own square, which any round blur is close to. Signed
    terms then add what that cannot: a flat top, astigmatism, and change across the field.
    """
    pixels = sample_pixels(interior, _MOST_SAMPLES)
    passed = [image.astype(np.float32) / 255 for image in images]
    widest_core = max(5.0, 0.8 * geometry.mirrors_per_pixel)
    cores = _candidates(geometry, widest_core)
    sigmas_px = np.geomspace(1.3 * widest_core / geometry.mirrors_per_pixel, max(white.shape), 9)

    def seen(kernels: FloatArray) -> FloatArray:
        at = geometry.mirrors[:, None, *pixels]
        return np.array([[geometry.seen(image, each, at)[0] for image in passed] for each in map(_trimmed, kernels)])

    by_core = seen(cores)
    stack = [*frames, white]
    by_halo = np.array([[spread(frame, sigma)[pixels] for frame in stack] for sigma in sigmas_px]) / white[pixels]
    measured = frames[:, *pixels] / white[pixels]
    shares: FloatArray = np.zeros(len(sigmas_px))
    predicted = by_core[0]
    for _ in range(3):
        clean_white = 1 - shares @ by_halo[:, -1]
        clean = measured - np.tensordot(shares, by_halo[:, :-1], 1)
        lamps = (clean.sum(1) / (clean_white * predicted).sum(1))[:, None]
        # A halo takes light from the core of white and of each pattern alike, so only the difference is its own.
        halo_terms = by_halo[:, :-1] / lamps - by_halo[:, -1:] * predicted
        weights = _non_negative(np.concatenate([by_core, halo_terms]), measured / lamps)
        mix, shares = weights[: len(cores)] / weights[: len(cores)].sum(), weights[len(cores) :]
        predicted = np.tensordot(mix, by_core, 1)
    halos = np.stack([shares, sigmas_px], 1)[shares > 1e-4]

    base = _trimmed(np.tensordot(mix, cores, 1))
    shapes = _derivatives(base, max(1, round(geometry.mirrors_per_pixel / 5)))
    by_shape, place = seen(shapes), geometry.quadratics(geometry.mirrors[:, *pixels])
    terms = [(shape, power) for shape in range(1, len(shapes)) for power in range(6 if shape < 4 else 1)]
    design = np.array([(by_shape[shape] * place[power]).ravel() for shape, power in terms], float)
    clean = np.array([frame[pixels] - scattered(frame, halos)[pixels] for frame in stack])
    misfit = clean[:-1] / clean[-1] / lamps - by_shape[0]
    kernels = np.zeros((6, *shapes.shape[1:]), np.float32)
    kernels[0] = shapes[0]
    for (shape, power), weight in zip(
        terms, np.linalg.lstsq(design @ design.T, design @ misfit.ravel())[0], strict=True
    ):
        kernels[power] += weight * shapes[shape]
    return kernels, halos


def _non_negative(terms: FloatArray, measured: FloatArray) -> FloatArray:
    columns = np.concatenate([terms, measured[None]], dtype=float).reshape(len(terms) + 1, -1).T
    triangle = np.asarray(np.linalg.qr(columns, "r"))
    return np.asarray(nnls(triangle[:, :-1], triangle[:, -1])[0])


def _candidates(geometry: Geometry, widest: float) -> FloatArray:
    """A pixel's square as it lies on the mirrors, whole or with a dead border, under Gaussians of rising width."""
    size = 2 * int(3.5 * widest + geometry.mirrors_per_pixel) + 1
    frequencies = np.array(np.meshgrid(*[fft.fftfreq(size)] * 2, indexing="ij"))
    along_pixel = np.tensordot(geometry.jacobian.T, frequencies, 1)
    sigmas = np.append(0, np.geomspace(max(0.4, 0.1 * geometry.mirrors_per_pixel), widest, 8))
    transfers = [
        np.sinc(fill * along_pixel).prod(0) * np.exp(-2 * np.pi**2 * sigma**2 * (frequencies**2).sum(0))
        for fill, widths in ((1.0, sigmas), (0.7, sigmas[:5:2]))
        for sigma in widths
    ]
    return np.asarray(fft.fftshift(fft.ifft2(transfers).real, (1, 2)), np.float32)


def _trimmed(kernel: FloatArray) -> FloatArray:
    """Without the outer rings that hold next to nothing, and with the same sum."""
    half = len(kernel) // 2
    rings = np.abs(np.indices(kernel.shape) - half).max(0)
    inside = np.cumsum(np.bincount(rings.ravel(), np.abs(kernel).ravel()))
    cut = half - max(1, int(np.searchsorted(inside, (1 - _TAIL) * inside[-1])))
    trimmed = kernel[cut : len(kernel) - cut, cut : len(kernel) - cut].astype(np.float32)
    return np.asarray(trimmed + (kernel.sum() - trimmed.sum()) * np.abs(trimmed) / np.abs(trimmed).sum(), np.float32)


def _derivatives(kernel: FloatArray, step: int) -> FloatArray:
    """The kernel, its three second differences and a fourth, on one grid. All but the first sum to zero."""
    padded = cv2.copyMakeBorder(kernel, *[2 * step] * 4, cv2.BORDER_CONSTANT)

    def difference(values: FloatArray, taps: tuple[int, int, int], axis: int) -> FloatArray:
        weights = np.zeros(2 * step + 1)
        weights[::step] = taps
        return np.asarray(ndimage.correlate1d(values, weights, axis, mode="constant"))

    down, across = (difference(padded, (1, -2, 1), axis) for axis in range(2))
    diagonal = difference(difference(padded, (-1, 0, 1), 0), (-1, 0, 1), 1)
    fourth = difference(down + across, (1, -2, 1), 0) + difference(down + across, (1, -2, 1), 1)
    return np.array([padded, down, across, diagonal, fourth])
