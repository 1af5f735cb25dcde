"""What natural pictures look like to second order: a stationary covariance between pixels."""

from functools import lru_cache

import numpy as np
import scipy
from scipy import fft

from ...drivers.arrays import FloatArray, Shape

MEAN = 0.45
VARIANCE = 0.055
_LENGTH_PX = 60.0
_EXPONENT = 0.9
_BATCH_VALUES = 2**16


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
        # One axis at a time, which spares the rows that are only padding.
        batch = fft.fft(fft.rfft(pictures[start : start + step].astype(np.float64), size[1]), size[0], 1)
        batch *= spectrum
        rows = fft.ifft(batch, axis=1, overwrite_x=True)[:, :height]
        result[start : start + step] = fft.irfft(rows, size[1])[..., :width]
    return result


@lru_cache(maxsize=32)
def _spectrum(block: Shape, offset: Shape) -> tuple[Shape, FloatArray]:
    # Twice the block, so that the circular convolution never wraps.
    height, width = (fft.next_fast_len(2 * side - 1, real=True) for side in block)
    rows = fft.fftfreq(height, 1 / height) - offset[0] * block[0]
    cols = fft.fftfreq(width, 1 / width) - offset[1] * block[1]
    return (height, width), fft.rfft2(covariance(rows[:, None], cols))


@lru_cache(maxsize=1)
def as_gaussians() -> list[tuple[float, float]]:
    """Weights and widths in pixels of Gaussians that add up to `covariance`. Each separates in space and in time."""
    widths, distances = np.geomspace(0.6, 300, 9), np.append(0, np.geomspace(1, 600, 60))
    # The fall from the variance is fitted, and in proportion, since fine detail lies in its first few steps.
    falls = VARIANCE - covariance(distances, np.zeros(1))
    scale = np.append(1 / VARIANCE, 1 / falls[1:])
    design = np.vstack([np.ones_like(widths), -np.expm1(-0.5 * (distances[1:, None] / widths) ** 2)])
    weights = scipy.optimize.nnls(design * scale[:, None], np.ones(len(scale)))[0]
    return [(weight, width) for weight, width in zip(weights.tolist(), widths.tolist(), strict=True) if weight]


def kept(distances: FloatArray, smooth: float = 0.0) -> FloatArray:
    """The model of time: how well one of those Gaussians correlates with itself, after moving by these many widths.

    It is exponential, which allows for jerks. Over distances below `smooth`, the motion is steady.
    """
    return np.asarray(np.exp(smooth - np.hypot(distances, smooth)))


def decay_rates(frequencies: FloatArray) -> FloatArray:
    """Under that model: the share of its correlation that a wave, in radians per pixel, loses per pixel of motion."""
    weights, widths = np.array(as_gaussians()).T[..., None]
    powers = weights * widths**2 * np.exp(-0.5 * (widths * frequencies) ** 2)
    return np.asarray((powers / widths).sum(0) / powers.sum(0))


@lru_cache(maxsize=4)
def cosine_variances(block: Shape) -> FloatArray:
    """(h, w): along each unit function of the cosine transform, in which the covariance is nearly diagonal."""
    return variances_along(*(fft.dct(np.eye(side), axis=0, norm="ortho") for side in block))


def variances_along(down: FloatArray, across: FloatArray) -> FloatArray:
    """(h, w): of the inner product with the outer product of each row of `down` and each row of `across`."""
    block = down.shape[1], across.shape[1]
    down, across = (fft.irfft(np.abs(fft.rfft(rows, 2 * rows.shape[1])) ** 2) for rows in (down, across))
    return np.asarray(down @ by_lag(block) @ across.T)


def by_lag(block: Shape) -> FloatArray:
    """(2h, 2w), in the order of the Fourier transform."""
    rows, cols = (fft.fftfreq(2 * n, 1 / (2 * n)) for n in block)
    return covariance(rows[:, None], cols)


def sample(block: Shape, random: np.random.Generator) -> FloatArray:
    """A picture with about this covariance, and a mean of zero."""
    return np.asarray(
        fft.idctn(random.standard_normal(block) * np.sqrt(cosine_variances(block)), norm="ortho"), np.float32
    )
