"""A sensor too coarse to bin: every pixel is a channel, and the whole picture is solved at once."""

import numpy as np
from scipy import fft

from .... import prior
from ....arrays import FloatArray
from ....sensing import Sensing
from ....sensing.solvers import conjugate_gradients

RTOL = 1e-3
CONTRAST = 1.0
STEPS = [0]


def estimate(sensing: Sensing, readings: FloatArray, variance: FloatArray) -> FloatArray:
    shape = sensing.canvas_shape
    size = tuple(fft.next_fast_len(side + 16, real=True) for side in shape)
    lags = [fft.fftfreq(n, 1 / n) for n in size]
    weights = (1 / variance).astype(np.float32)
    white = sensing.forward(np.ones(shape, np.float32))
    levels = (readings * white).sum(1) / (white**2).sum(1)
    level = float(np.mean(levels**2) / np.mean(levels))
    power = (
        np.maximum(fft.rfft2(prior.covariance(lags[0][:, None], lags[1])).real, 1e-4) * (level / 0.45) ** 2 * CONTRAST
    )
    random = np.random.default_rng(0)
    data = 0
    for _ in range(4):
        data = (
            data
            + np.abs(
                fft.rfft2(sensing.adjoint(np.sqrt(weights) * random.standard_normal(readings.shape, np.float32)), size)
            )
            ** 2
            / 4
        )
    from scipy.ndimage import gaussian_filter

    data = gaussian_filter(data, 2, mode=("wrap", "mirror")) / sensing.measured.sum()
    precision, inverse = (1 / power).astype(np.float32), (1 / (1 / power + data)).astype(np.float32)

    def operator(x: FloatArray) -> FloatArray:
        STEPS[0] += 1
        out = fft.irfft2(fft.rfft2(x) * precision, size)
        out[: shape[0], : shape[1]] += sensing.adjoint(weights * sensing.forward(x[: shape[0], : shape[1]]))
        return out

    mean = np.float32(levels.mean())
    target = np.zeros(size, np.float32)
    target[: shape[0], : shape[1]] = sensing.adjoint(weights * (readings - mean * white))
    found = conjugate_gradients(operator, target, lambda r: fft.irfft2(fft.rfft2(r) * inverse, size), RTOL)
    return found[: shape[0], : shape[1]] + mean
