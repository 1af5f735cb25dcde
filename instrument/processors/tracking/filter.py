"""A correlation filter over many channels, penalised for reaching beyond the target (Danelljan et al., 2015)."""

import numpy as np
from scipy import fft

from ...core import FloatArray

_FIRST_STEPS = 40
_LATER_STEPS = 3


class CorrelationFilter:
    """Least squares over every sample so far, with older ones fading. All arrays are (n, n), and shifts wrap round.

    `wanted` is the response to a sample, the same at opposite shifts. `penalty` weighs each tap's square. A new sample
    gets the share `rate`.
    """

    def __init__(self, wanted: FloatArray, penalty: FloatArray, first: FloatArray, rate: float) -> None:
        self._rate = rate
        self._wanted = fft.rfft2(wanted).real
        self._penalty = penalty
        self._spectrum = np.zeros_like(fft.rfft2(first))
        self._covariance = self._spectrum * self._spectrum[:, None]
        self._correlation = self._spectrum.copy()
        self._samples, self.mean_sample = 0, np.zeros_like(first)
        self.learn(first)

    def response(self, sample: FloatArray) -> FloatArray:
        """Of a sample (channels, n, n), at each shift."""
        return np.asarray(fft.irfft2((fft.rfft2(sample, norm="ortho") * self._spectrum.conj()).sum(0)))

    def learn(self, sample: FloatArray) -> None:
        self._samples += 1
        rate, spectrum = max(self._rate, 1 / self._samples), fft.rfft2(sample, norm="ortho")
        self.mean_sample += rate * (sample - self.mean_sample)
        self._covariance += rate * (spectrum[:, None] * spectrum.conj() - self._covariance)
        self._correlation += rate * (spectrum * self._wanted - self._correlation)
        powers = np.einsum("iijk->ijk", self._covariance).real
        scales = 1 / (0.7 * powers + 0.3 * powers.mean(0) + self._penalty.mean())
        # Conjugate gradients, from the last frame's filter. A fixed few steps keep the time of each frame even.
        residual = self._correlation - self._normal(self._spectrum)
        direction, error = scales * residual, _dot(residual, scales * residual)
        for _ in range(_FIRST_STEPS if self._samples == 1 else _LATER_STEPS):
            if error < 1e-12:
                break
            image = self._normal(direction)
            step = error / _dot(direction, image)
            self._spectrum += step * direction
            residual -= step * image
            error, previous = _dot(residual, scales * residual), error
            direction = scales * residual + error / previous * direction

    def _normal(self, spectrum: FloatArray) -> FloatArray:
        return np.asarray((self._covariance * spectrum).sum(1) + fft.rfft2(self._penalty * fft.irfft2(spectrum)))


def _dot(first: FloatArray, second: FloatArray) -> float:
    """Of two real arrays from their half spectra, in which all but the outer columns stand for two."""
    outer = (..., slice(None, None, first.shape[-1] - 1))
    return float(2 * np.vdot(first, second).real - np.vdot(first[outer], second[outer]).real)
