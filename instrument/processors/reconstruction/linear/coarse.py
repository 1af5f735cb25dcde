"""A sensor too coarse to bin: every pixel is a channel, and the whole picture is solved at once.

Conjugate gradients run on the picture's spectrum, in which the prior is diagonal. So is the preconditioner: the
posterior of a sensor whose pixels lay everywhere, and not on one grid.
"""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from .... import prior
from ....arrays import FloatArray
from ....sensing import Sensing, noise

Spectrum = NDArray[np.complexfloating[Any, Any]]

_MARGIN_PX = 16
# One all-off reading is taken from every exposure, so about this much of their noise is common to them all.
_COMMON_NOISE = 0.5
# A pixel's mean is worth no more than its gain is known, and weighting it beyond that stalls the solver.
_GAIN_ERROR = 0.02
# Chosen on simulated rigs: less lets a quiet sensor fit its own errors, and more blurs the picture of a noisy one.
_FOOTPRINT_ERROR = 5.0
# Of the picture's own uncertainty. Going further gains about 0.1 dB.
_TOLERANCE = 0.05
_MOST_STEPS = 200
_SAMPLE_FOOTPRINTS = 200


def estimate(sensing: Sensing, readings: FloatArray, variance: FloatArray) -> FloatArray:
    levels, shot_share = noise.separate(variance, sensing.flat_response)
    model = _model(sensing, shot_share)
    features = readings @ model.to_features
    brightness = features[:, 0] / model.white
    lit = np.maximum(brightness, 0) + np.float32(1e-12)
    mean, level = brightness.mean(), float(lit @ lit / lit.sum())
    spread = model.shares.T @ (brightness - mean)
    start = (spread * model.inverse_cover).reshape(sensing.canvas_shape)
    misfit = features - model.forward(start + mean)

    excess = (misfit[:, 1:] ** 2).sum(1) - levels * (features.shape[1] - 1)
    contrast = max(float(lit @ excess / lit.sum()) / model.unexplained, (level / prior.MEAN) ** 2, 1e-20)
    weights = 1 / (levels[:, None] + np.outer(lit**2 + np.float32(0.05 * level**2), model.error_variance))
    precision = 1 / (np.float32(contrast) * model.power)
    posterior = 1 / (precision + model.information(lit @ weights / lit.sum()))

    solution = fft.rfft2(start, model.size)
    residual = model.adjoint(weights * misfit) - precision * solution
    direction = smoothed = posterior * residual
    error, enough = _dot(residual, smoothed), (_TOLERANCE * model.size[0] * model.size[1]) ** 2 * posterior.mean()
    for _ in range(_MOST_STEPS):
        if _dot(smoothed, smoothed) <= enough:
            break
        image = model.adjoint(weights * model.forward(model.canvas(direction))) + precision * direction
        step = error / _dot(direction, image)
        solution += step * direction
        residual -= step * image
        smoothed = posterior * residual
        error, previous = _dot(residual, smoothed), error
        direction = smoothed + (error / previous) * direction
    return np.asarray(model.canvas(solution) + mean)


class _Model:
    """Readings as features with white noise, of which only the first sees an even scene."""

    def __init__(self, sensing: Sensing, shot_share: float) -> None:
        assert sensing.footprints is not None
        covariance = np.diag(noise.profile(sensing.flat_response, shot_share)) + _COMMON_NOISE
        whiten = np.linalg.inv(np.linalg.cholesky(covariance))
        turn = np.linalg.qr((whiten @ sensing.flat_response)[:, None], "complete")[0]
        detail = turn[:, 1:].T @ whiten @ sensing.matrix.dense()
        turn[:, 1:] @= np.linalg.eigh(detail @ detail.T)[1]
        self.to_features = (whiten.T @ turn).astype(np.float32)
        self._patterns = self.to_features.T @ sensing.matrix.dense()
        self._shape, self._folded = sensing.canvas_shape, sensing.folded
        self.size = tuple(fft.next_fast_len(side + _MARGIN_PX, real=True) for side in self._shape)

        self.shares = sensing.footprints.spread(self._shape)
        self.inverse_cover = 1 / (self.shares.sum(0) + np.float32(0.02))
        self.white = self.shares.sum(1) * self._patterns[0].mean()
        rows, cols = (fft.fftfreq(side, 1 / side) for side in self.size)
        self.power = fft.rfft2(prior.covariance(rows[:, None], cols)).real.clip(1e-4).astype(np.float32)

        windows = sensing.footprints.weights[:: max(1, sensing.channels // _SAMPLE_FOOTPRINTS)]
        area = float(np.median(windows.sum((1, 2))))
        self._overlap = _autocorrelations(windows, (2 * windows.shape[1],) * 2).mean(0) / area
        self._by_feature = _autocorrelations(self._patterns.reshape(-1, *sensing.block), sensing.block)
        self._by_feature /= self._patterns.shape[1]
        # A footprint's error shows in every exposure, so it falls on the strong features and does not average out.
        self.error_variance = _FOOTPRINT_ERROR * sensing.model_error**2 * area * (self._patterns**2).sum(1)
        self.error_variance[0] += (_GAIN_ERROR * area * self._patterns[0].mean()) ** 2
        """Of each feature, in a scene of ones."""
        # What a pixel's features keep of a natural picture, once the picture of the pixels' means is taken away.
        kept = (1 - self._spectrum(np.ones(sensing.block)) / area) ** 2
        of_detail = self.information(np.sign(np.arange(len(self._patterns), dtype=np.float32)))
        self.unexplained = area * float(np.mean(self.power * of_detail * kept)) or np.inf

    def canvas(self, spectrum: Spectrum) -> FloatArray:
        return np.asarray(fft.irfft2(spectrum, self.size)[: self._shape[0], : self._shape[1]])

    def forward(self, canvas: FloatArray) -> FloatArray:
        return np.asarray((self._folded @ canvas.ravel()).reshape(len(self.white), -1) @ self._patterns.T)

    def adjoint(self, features: FloatArray) -> Spectrum:
        canvas = self._folded.T @ (features @ self._patterns).ravel()
        return np.asarray(fft.rfft2(canvas.reshape(self._shape), self.size))

    def information(self, weights: FloatArray) -> FloatArray:
        """What the features say of each spatial frequency, with these inverse variances."""
        return self._spectrum(np.tensordot(weights, self._by_feature, 1))

    def _spectrum(self, patterns: FloatArray) -> FloatArray:
        """From the patterns' autocorrelation and the footprints'."""
        overlap = self._overlap
        kernel = np.zeros(self.size, np.float32)
        lags = np.rint(fft.fftfreq(len(overlap), 1 / len(overlap))).astype(int)
        on_canvas, on_block = (np.ix_(lags % shape[0], lags % shape[1]) for shape in (self.size, patterns.shape))
        np.add.at(kernel, on_canvas, overlap * patterns[on_block])
        return np.asarray(fft.rfft2(kernel).real.clip(0))


_model = lru_cache(maxsize=2)(_Model)


def _autocorrelations(pictures: FloatArray, size: tuple[int, ...]) -> FloatArray:
    return np.asarray(fft.irfft2(np.abs(fft.rfft2(pictures, size)) ** 2, size))


def _dot(first: Spectrum, second: Spectrum) -> float:
    """Of the pictures, times their size. A real picture's spectrum keeps half of all but its first column."""
    return float(2 * np.vdot(first, second).real - np.vdot(first[:, 0], second[:, 0]).real)
