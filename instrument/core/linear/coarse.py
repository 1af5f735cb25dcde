"""A sensor too coarse to bin: every pixel is a channel, and the whole picture is solved at once.

Conjugate gradients solves (C⁻¹ + Aᵀ N⁻¹ A) x = Aᵀ N⁻¹ y. The preconditioner is the posterior of a sensor whose pixels
lay everywhere and not on one grid, which is a filter.
"""

from functools import lru_cache

import numpy as np
from scipy import fft

from ....drivers.arrays import FloatArray
from .. import prior
from ..noise import Noise
from ..sensing import Sensing
from ..solvers import conjugate_gradients
from ..whitening import Outliers, Whitening
from .filters import Filters, lags

# One all-off reading is taken from every exposure, so about this much of their noise is common to them all.
_COMMON_NOISE = 0.5
# A pixel's mean is known no better than its gain, and weighting it beyond that stalls the solver.
_GAIN_ERROR = 0.02
# Chosen on simulated rigs: less lets a quiet sensor fit its own errors, and more blurs the picture of a noisy one.
_FOOTPRINT_ERROR = 5.0
# Chosen in the same way. Designed patterns do best at about 1.2 times the measured contrast, and random ones at 2.
_SHARPNESS = 1.4
# Of the picture's own uncertainty. Going further gains about 0.1 dB.
_TOLERANCE = 0.125
_LEAST_DENSITY = 0.5
_SAMPLE_FOOTPRINTS = 200
# Few enough for their views to stay in the processor's cache.
_CHANNELS_AT_ONCE = 192


def estimate(sensing: Sensing, readings: FloatArray, variance: FloatArray) -> FloatArray:
    noise = sensing.matrix.noise(variance)
    if noise.excess is None:
        return _solve(sensing, noise, readings, readings, _TOLERANCE)
    # The statistics and the first guess take each outlier as an even scene would give it, and then as the picture does.
    flat = np.where(noise.excess > 0, 0, sensing.flat_response)
    even = np.vecdot(flat, noise.masked(readings)) / np.maximum(np.vecdot(flat, flat), 1e-30)
    predicted = np.outer(even, sensing.flat_response)
    for _ in range(2):
        filled = np.where(noise.excess > 0, predicted, readings).astype(np.float32)
        # The preconditioner does not know of the outliers, so it underrates the error that is left.
        canvas = _solve(sensing, noise, filled, np.where(np.isinf(noise.excess), filled, readings), _TOLERANCE / 8)
        predicted = sensing.forward(canvas)
    return canvas


def _solve(sensing: Sensing, noise: Noise, filled: FloatArray, readings: FloatArray, tolerance: float) -> FloatArray:
    model, levels = _model(sensing, noise.profile.tobytes()), noise.levels.astype(np.float32)
    filters, features = model.filters, filled @ model.to_features
    brightness = features[:, 0] / model.white
    lit = np.maximum(brightness, 0) + np.float32(1e-12)
    mean, level = brightness.mean(), float(lit @ lit / lit.sum())
    start = model.shares.T @ (brightness - mean) * model.inverse_cover
    misfit = features - model.forward(start + mean)

    excess = (misfit[:, 1:] ** 2).sum(1) - levels * (features.shape[1] - 1)
    contrast = _SHARPNESS * max(float(lit @ excess / lit.sum()) / model.unexplained, (level / prior.MEAN) ** 2, 1e-20)
    weights = 1 / (levels[:, None] + np.outer(lit**2 + np.float32(0.05 * level**2), model.error_variance))
    typical = lit @ weights / lit.sum()
    posterior = 1 / (filters.precision / np.float32(contrast) + model.information(typical))
    # The readings say more at a pixel's centre than at its corners, and more where they are quiet.
    density = model.focus.T @ (weights @ model.detail_energy / (typical @ model.detail_energy))
    scale = np.maximum(density, np.float32(_LEAST_DENSITY)) ** np.float32(-0.5)
    outliers = None
    if noise.excess is not None:
        outliers = Outliers(noise.excess, model.to_features, weights)
        misfit += (readings - filled) @ model.to_features

    def weighted(values: FloatArray) -> FloatArray:
        values = values if outliers is None else outliers.without(outliers.errors(values), values)
        return np.asarray(weights * values, np.float32)

    change = conjugate_gradients(
        lambda picture: model.add_adjoint(weighted(model.forward(picture)), filters.over_prior(picture, contrast)),
        model.add_adjoint(weighted(misfit), -filters.over_prior(start, contrast)),
        lambda residual: scale * filters.apply(scale * residual, posterior),
        rtol=1e-5,
        rms=tolerance * float(np.sqrt(posterior.mean())),
    )
    height, width = sensing.canvas_shape
    return np.asarray((start + change).reshape(filters.size)[:height, :width] + mean)


class _Model:
    """Readings as features with white noise, of which only the first sees an even scene. Pictures are flat."""

    def __init__(self, sensing: Sensing, profile: bytes) -> None:
        assert sensing.footprints is not None
        covariance = np.diag(np.frombuffer(profile)) + _COMMON_NOISE
        whiten = np.linalg.inv(np.linalg.cholesky(covariance))
        turn = np.linalg.qr((whiten @ sensing.flat_response)[:, None], "complete")[0]
        detail = turn[:, 1:].T @ whiten @ sensing.matrix.dense()
        if len(detail):
            turn[:, 1:] @= Whitening(detail[:, None], np.ones(len(detail)), natural=False).vectors
        self.to_features = (whiten.T @ turn).astype(np.float32)
        self._patterns = self.to_features.T @ sensing.matrix.dense()
        self.filters, self._block = Filters(sensing.canvas_shape), sensing.block
        footprints = sensing.footprints.within(sensing.canvas_shape)
        self.shares = footprints.spread(self.filters.size)
        batches = [slice(first, first + _CHANNELS_AT_ONCE) for first in range(0, sensing.channels, _CHANNELS_AT_ONCE)]
        self._batches = [(batch, footprints.select(batch)) for batch in batches]
        self.inverse_cover = 1 / (self.shares.sum(0) + np.float32(0.02))
        self.white = self.shares.sum(1) * self._patterns[0].mean()

        windows = sensing.footprints.weights[:: max(1, sensing.channels // _SAMPLE_FOOTPRINTS)]
        area = float(np.median(windows.sum((1, 2))))
        self._overlap = _autocorrelations(windows, (2 * windows.shape[1],) * 2).mean(0) / area
        self._by_feature = _autocorrelations(self._patterns.reshape(-1, *sensing.block), sensing.block)
        self._by_feature /= self._patterns.shape[1]
        self.focus = (self.shares.power(2) / self._overlap[0, 0]).astype(np.float32)
        energies = (self._patterns**2).sum(1)
        self.detail_energy = np.append(np.float32(1e-9), energies[1:])
        """Of each feature to the picture's detail."""
        # A footprint's error shows in every exposure, so it falls on the strong features and does not average out.
        self.error_variance = _FOOTPRINT_ERROR * sensing.model_error**2 * area * energies
        self.error_variance[0] += (_GAIN_ERROR * area * self._patterns[0].mean()) ** 2
        """Of each feature, in a scene of ones."""
        # What a pixel's features keep of a natural picture, once the picture of the pixels' means is taken away.
        kept = (1 - self._spectrum(np.ones(sensing.block)) / area) ** 2
        of_detail = self.information(np.sign(np.arange(len(self._patterns), dtype=np.float32)))
        self.unexplained = area * float(np.mean(of_detail * kept / self.filters.precision)) or np.inf

    def forward(self, picture: FloatArray) -> FloatArray:
        canvas = picture.reshape(self.filters.size)
        return np.concatenate([some.fold(canvas, self._block) @ self._patterns.T for _, some in self._batches])

    def add_adjoint(self, features: FloatArray, picture: FloatArray) -> FloatArray:
        canvas = picture.reshape(self.filters.size)
        for batch, some in self._batches:
            some.unfold(features[batch] @ self._patterns, self._block, canvas)
        return canvas.ravel()

    def information(self, weights: FloatArray) -> FloatArray:
        """What the features say of each spatial frequency, with these inverse variances."""
        return self._spectrum(np.tensordot(weights, self._by_feature, 1))

    def _spectrum(self, patterns: FloatArray) -> FloatArray:
        """From the patterns' autocorrelation and the footprints'."""
        at = lags(len(self._overlap))
        kernel = self._overlap * patterns[np.ix_(at % self._block[0], at % self._block[1])]
        return self.filters.response(kernel, at).clip(0)


_model = lru_cache(maxsize=2)(_Model)


def _autocorrelations(pictures: FloatArray, size: tuple[int, ...]) -> FloatArray:
    return np.asarray(fft.irfft2(np.abs(fft.rfft2(pictures, size)) ** 2, size))
