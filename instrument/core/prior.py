"""What natural pictures look like to second order: a stationary covariance between pixels."""

from functools import lru_cache

import numpy as np
from scipy import fft

from ...drivers.arrays import FloatArray, Shape

MEAN = 0.45
VARIANCE = 0.055
_LENGTH_PX = 60.0
_EXPONENT = 0.9
_BATCH_VALUES = 2**22


def covariance(rows: FloatArray, cols: FloatArray) -> FloatArray:
    """Covariance of two pixels of a 0..1 picture that lie `rows` and `cols` apart."""
    return np.asarray(VARIANCE * np.exp(-((np.hypot(rows, cols) / _LENGTH_PX) ** _EXPONENT)))


def apply(pictures: FloatArray, offset: Shape = (0, 0)) -> FloatArray:
    """Covariance of each pixel of a block with weighted sums over the block that lies `offset` blocks from it.

    `pictures` (k, h, w) holds the weights. The result has the same shape, in float64.
    """
    height, width = pictures.shape[1:]
    size, spectrum = _spectrum((height, width), offset)
    result = np.empty(pictures.shape)
    step = max(1, _BATCH_VALUES // (size[0] * size[1]))
    for start in range(0, len(pictures), step):
        batch = fft.rfft2(pictures[start : start + step].astype(np.float64), size)
        result[start : start + step] = fft.irfft2(batch * spectrum, size)[:, :height, :width]
    return result


@lru_cache(maxsize=32)
def _spectrum(block: Shape, offset: Shape) -> tuple[Shape, FloatArray]:
    # Twice the block, so that the circular convolution never wraps.
    height, width = (fft.next_fast_len(2 * side - 1, real=True) for side in block)
    rows = fft.fftfreq(height, 1 / height) - offset[0] * block[0]
    cols = fft.fftfreq(width, 1 / width) - offset[1] * block[1]
    return (height, width), fft.rfft2(covariance(rows[:, None], cols))
