"""Response volumes by FFT. The sum of <phi S, phi H> over time is the correlation of phiᵀ phi S with H."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from ...arrays import FloatArray, Shape

_KEPT_SPECTRA = 3


class Correlator:
    """Correlates volumes with filters (k, frames, h, w) of odd height and width. It keeps their spectra."""

    def __init__(self, filters: FloatArray) -> None:
        self.filters = filters.astype(np.float32)
        self._spectra: dict[Shape, FloatArray] = {}

    def __call__(self, volume: FloatArray) -> FloatArray:
        """For a volume (T, H, W), the responses (H, W, T - frames + 1, k) with each filter centred on each cell.

        Filters come last, so that every later step works on all of them at once.
        """
        frames, height, width = self.filters.shape[1:]
        rows, cols = volume.shape[1:]
        # Half a filter of zeros keeps the circular correlation from wrapping onto the picture.
        size = (
            fft.next_fast_len(max(rows + height // 2, height), real=True),
            fft.next_fast_len(max(cols + width // 2, width), real=True),
        )
        spectrum = fft.rfft2(np.moveaxis(volume.astype(np.float32), 0, -1), size, axes=(0, 1))
        # Filters are so short that along time a matrix product is quicker than a third FFT.
        product = np.ascontiguousarray(sliding_window_view(spectrum, frames, -1)) @ self._spectrum(size)
        by_row = fft.ifft(product, axis=0, overwrite_x=True)[:rows]
        return np.asarray(fft.irfft(by_row, size[1], axis=1)[:, :cols])

    def _spectrum(self, size: Shape) -> FloatArray:
        spectrum = self._spectra.get(size)
        if spectrum is None:
            count, frames, height, width = self.filters.shape
            padded = np.zeros((*size, frames, count), np.float32)
            # Reversed and centred on cell 0, which turns the convolution into a correlation.
            rows, cols = np.ix_(height // 2 - np.arange(height), width // 2 - np.arange(width))
            padded[rows, cols] = self.filters.transpose(2, 3, 1, 0)
            spectrum = fft.rfft2(padded, axes=(0, 1))
            # Replaced whole, because a Dask worker's threads share this object.
            self._spectra = dict([*self._spectra.items(), (size, spectrum)][-_KEPT_SPECTRA:])
        return spectrum


def cut(array: FloatArray, corner: tuple[int, ...], shape: tuple[int, ...]) -> FloatArray:
    """A copy of the part that starts at `corner` on the leading axes, with zeros where it overhangs."""
    part = np.zeros(shape + array.shape[len(shape) :], array.dtype)
    start = np.clip(corner, 0, array.shape[: len(shape)])
    stop = np.clip(np.add(corner, shape), 0, array.shape[: len(shape)])
    if (stop > start).all():
        part[tuple(map(slice, start - corner, stop - corner))] = array[tuple(map(slice, start, stop))]
    return part
