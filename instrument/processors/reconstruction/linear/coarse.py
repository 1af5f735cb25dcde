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

    weights = np.repeat(1 / (levels[:, None] + np.float32((1e-4 * level) ** 2 + 1e-20)), features.shape[1], 1)
    excess = (misfit[:, 1:] ** 2).sum(1) - levels * (features.shape[1] - 1)
    contrast = max(float(lit @ excess / lit.sum()) / model.unexplained, (level / prior.MEAN) ** 2, 1e-20)
    weights[:, 0] = 1 / (1 / weights[:, 0] + (_GAIN_ERROR * level * model.white) ** 2)
    precision = 1 / (np.float32(contrast) * model.power)
    posterior = 1 / (precision + weights[:, 0].mean() * model.of_mean + weights[:, -1].mean() * model.of_detail)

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
        overlap = _autocorrelation(windows, (2 * windows.shape[1],) * 2) / (len(windows) * area)
        pictures = self._patterns.reshape(-1, *sensing.block)
        self.of_mean, self.of_detail, smoothing = (
            self._information(overlap, _autocorrelation(part, sensing.block) / pictures[0].size)
            for part in (pictures[:1], pictures[1:], np.ones_like(pictures[:1]))
        )
        # What a pixel's features keep of a natural picture, once the picture of the pixels' means is taken away.
        self.unexplained = area * float(np.mean(self.power * self.of_detail * (1 - smoothing / area) ** 2)) or np.inf

    def canvas(self, spectrum: Spectrum) -> FloatArray:
        return np.asarray(fft.irfft2(spectrum, self.size)[: self._shape[0], : self._shape[1]])

    def forward(self, canvas: FloatArray) -> FloatArray:
        return np.asarray((self._folded @ canvas.ravel()).reshape(len(self.white), -1) @ self._patterns.T)

    def adjoint(self, features: FloatArray) -> Spectrum:
        canvas = self._folded.T @ (features @ self._patterns).ravel()
        return np.asarray(fft.rfft2(canvas.reshape(self._shape), self.size))

    def _information(self, overlap: FloatArray, patterns: FloatArray) -> FloatArray:
        """What features of unit noise say of each spatial frequency, from the two autocorrelations."""
        kernel = np.zeros(self.size, np.float32)
        lags = np.rint(fft.fftfreq(len(overlap), 1 / len(overlap))).astype(int)
        on_canvas, on_block = (np.ix_(lags % shape[0], lags % shape[1]) for shape in (self.size, patterns.shape))
        np.add.at(kernel, on_canvas, overlap * patterns[on_block])
        return np.asarray(fft.rfft2(kernel).real.clip(0))


_model = lru_cache(maxsize=2)(_Model)


def _autocorrelation(pictures: FloatArray, size: tuple[int, ...]) -> FloatArray:
    """Circular, and summed over the pictures."""
    return np.asarray(fft.irfft2((np.abs(fft.rfft2(pictures, size)) ** 2).sum(0), size))


def _dot(first: Spectrum, second: Spectrum) -> float:
    """Of the pictures, times their size. A real picture's spectrum stores its first column once, and the rest halved."""
    return float(2 * np.vdot(first, second).real - np.vdot(first[:, 0], second[:, 0]).real)
