"""Response volumes in the frequency domain. Summing <phi S, phi H> over time correlates phiᵀ phi S with H."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from ...core import FloatArray, Shape

_KEPT_SHAPES = 8


class Correlator:
    """Correlates volumes with filters (k, frames, h, w) of odd height and width. It keeps their spectra."""

    def __init__(self, filters: FloatArray) -> None:
        self.filters = filters.astype(np.float32)
        self._plans: dict[Shape, tuple[FloatArray, FloatArray, FloatArray]] = {}

    def __call__(self, volume: FloatArray) -> FloatArray:
        """For a volume (T, H, W), the responses (H, W, T - frames + 1, k) with each filter centred on each cell.

        Filters come last, so that every later step works on all of them at once.
        """
        (count, frames), (rows, cols) = self.filters.shape[:2], volume.shape[1:]
        spectra, down, across = self._plan((rows, cols))
        spectrum = fft.fft2(np.moveaxis(volume.astype(np.float32), 0, -1), spectra.shape[:2], axes=(0, 1))
        # Sides of a few dozen cells, and filters of a few frames, make matrix products three times quicker than FFTs.
        product = np.ascontiguousarray(sliding_window_view(spectrum, frames, -1)) @ spectra
        paired = across @ (down @ product.reshape(len(product), -1)).reshape(rows, product.shape[1], -1)
        return np.asarray(paired.view(np.float32).reshape(rows, cols, product.shape[2], -1)[..., :count])

    def _plan(self, shape: Shape) -> tuple[FloatArray, FloatArray, FloatArray]:
        """The filters' spectra, and the inverse transforms down and across.

        Responses are real, so each two filters travel as the real and imaginary parts of one.
        """
        plan = self._plans.get(shape)
        if plan is None:
            count, frames, height, width = self.filters.shape
            # Half a filter of zeros keeps the circular correlation from wrapping onto the picture.
            size = max(shape[0] + height // 2, height), max(shape[1] + width // 2, width)
            padded = np.zeros((*size, frames, count + count % 2), np.float32)
            # Reversed and centred on cell 0, which turns the convolution into a correlation.
            rows, cols = np.ix_(height // 2 - np.arange(height), width // 2 - np.arange(width))
            padded[rows, cols, :, :count] = self.filters.transpose(2, 3, 1, 0)
            down, across = (fft.ifft(np.eye(side, n, dtype="f"), axis=0).T for n, side in zip(shape, size, strict=True))
            plan = fft.fft2(padded.view(np.complex64), axes=(0, 1), overwrite_x=True), down, across
            # Replaced whole, because a Dask worker's threads share this object.
            self._plans = dict([*self._plans.items(), (shape, plan)][-_KEPT_SHAPES:])
        return plan


def cut(array: FloatArray, corner: tuple[int, ...], shape: tuple[int, ...]) -> FloatArray:
    """A copy of the part that starts at `corner` on the leading axes, with zeros where it overhangs."""
    part = np.zeros(shape + array.shape[len(shape) :], array.dtype)
    start = np.clip(corner, 0, array.shape[: len(shape)])
    stop = np.clip(np.add(corner, shape), 0, array.shape[: len(shape)])
    if (stop > start).all():
        part[tuple(map(slice, start - corner, stop - corner))] = array[tuple(map(slice, start, stop))]
    return part
