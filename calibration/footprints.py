"""What each channel sees of the mirrors: its pixels' places, blurred by the kernel of its part of the field."""

import numpy as np
from scipy import fft, sparse

from ..drivers import Placement
from ..drivers.arrays import FloatArray, IntArray
from .optics import Optics

_BATCH_VALUES = 2**22
_NEGLIGIBLE = 2e-3


def footprints(optics: Optics, weights: sparse.csr_array, placement: Placement) -> tuple[FloatArray, IntArray]:
    """Windows (channels, size, size) in pattern pixels, and their corners, for the binning `weights`."""
    entries = weights.tocoo()
    amounts = entries.data * optics.gain.ravel()[entries.col]
    places = optics.geometry.mirrors.reshape(2, -1)[:, entries.col] - np.array(placement.origin)[:, None]
    scale, half = placement.scale, optics.kernels.shape[1] // 2
    low, high = (extreme.reduceat(places, weights.indptr[:-1], 1) for extreme in (np.minimum, np.maximum))
    corners = np.floor((low - half) / scale).astype(int)
    size = int(np.ceil((high + half + 2 - corners * scale).max() / scale)) * scale
    local = places - corners[:, entries.row] * scale
    mixes = optics.geometry.quadratics((low + high) / 2 + np.array(placement.origin)[:, None]).T

    padded = fft.next_fast_len(size, real=True)
    kernels = np.zeros((len(optics.kernels), padded, padded), np.float32)
    kernels[:, : 2 * half + 1, : 2 * half + 1] = optics.kernels
    transfers = fft.rfft2(np.roll(kernels, (-half, -half), (1, 2)))
    windows = np.empty((weights.shape[0], size // scale, size // scale), np.float32)
    step = max(1, _BATCH_VALUES // padded**2)
    for start in range(0, len(windows), step):
        end = min(start + step, len(windows))
        part = slice(weights.indptr[start], weights.indptr[end])
        points = _splat(entries.row[part] - start, local[:, part], amounts[part], (end - start, padded, padded))
        blurred = fft.irfft2(fft.rfft2(points) * np.tensordot(mixes[start:end], transfers, 1), (padded, padded))
        windows[start:end] = (
            blurred[:, :size, :size].reshape(-1, size // scale, scale, size // scale, scale).sum((2, 4))
        )
    return _cropped(windows, corners.T)


def _splat(channels: IntArray, places: FloatArray, amounts: FloatArray, shape: tuple[int, int, int]) -> FloatArray:
    """Each amount shared among the four mirrors around its place."""
    whole, part = np.divmod(places, 1)
    first = (channels * shape[1] + whole[0].astype(int)) * shape[2] + whole[1].astype(int)
    corners = [(row, col) for row in range(2) for col in range(2)]
    indices = np.concatenate([first + row * shape[2] + col for row, col in corners])
    shares = np.concatenate([amounts * abs(1 - row - part[0]) * abs(1 - col - part[1]) for row, col in corners])
    return np.bincount(indices, shares, np.prod(shape)).reshape(shape).astype(np.float32)


def _cropped(windows: FloatArray, corners: IntArray) -> tuple[FloatArray, IntArray]:
    """Negligible weights cost as much time as the rest, so they go, and each window keeps its sum."""
    totals = windows.sum((1, 2), keepdims=True)
    windows[np.abs(windows) < _NEGLIGIBLE * windows.max((1, 2), keepdims=True)] = 0
    windows *= totals / windows.sum((1, 2), keepdims=True)
    used = np.flatnonzero(windows.any((0, 1)) | windows.any((0, 2)))
    first, last = used[0], used[-1] + 1
    return np.ascontiguousarray(windows[:, first:last, first:last]), corners + first
