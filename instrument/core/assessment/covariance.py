"""A family of covariances for one channel's readings, and the member that is likeliest."""

from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ....drivers.arrays import BoolArray, FloatArray, IntArray

# The scene's spectrum is the prior's to one of these powers: 1 for photographs, 0 for points or speckle.
_SLOPES = np.array([1.4, 1.2, 1.0, 0.8, 0.6, 0.3, 0.0, -0.5])
# Of the strongest feature, as the logarithm of signal over noise.
_LOG_CONTRASTS = np.arange(-4, 34, 0.7)
# In nats: the stated noise holds unless the readings say clearly that it does not.
_NOISE_PENALTY = 6.0
# Noise that is this much above the stated one is within a calibration's error.
_FREE_NOISE_RATIO = 1.5
# Of a typical feature's energy. With less, no scene shows much in a feature, so it tests the model.
_REDUNDANT = 0.1


class SceneStatistics(NamedTuple):
    """Each channel's likeliest statistics, (channels,)."""

    slope: IntArray
    """An index into `Covariance.slopes`."""
    contrast: FloatArray
    """Over the noise, as a multiple of the prior's."""
    noise: FloatArray
    """As a multiple of the stated variance."""
    cost: FloatArray
    """The negative log likelihood, up to a constant."""

    def of(self, channels: Any) -> "SceneStatistics":
        return SceneStatistics(self.slope[channels], self.contrast[channels], self.noise[channels], self.cost[channels])

    def quiet(self) -> "SceneStatistics":
        """The same scene, with the stated noise."""
        return self._replace(contrast=self.contrast * self.noise, noise=np.ones_like(self.noise))


class Covariance:
    """Features z = y `rotation` are independent, of variance noise (contrast shape + 1), for y in units of its noise.

    `natural` is their variance under the prior, the largest first, and `white` that for independent pixels. A shape is
    white (natural / white)^slope.
    """

    def __init__(self, rotation: Any, natural: FloatArray, white: FloatArray) -> None:
        self.rotation, self.natural, self.white, self.slopes = rotation, natural, white, _SLOPES
        # Features of about the same variance are pooled, so that the search costs the same for any number.
        steps = np.floor(np.log(np.maximum(natural / (natural[0] or 1), 1e-14)) * 3)
        self._starts, self._counts = np.unique(-steps, return_index=True, return_counts=True)[1:]
        natural, white = (self._by_band(each) / self._counts + 1e-300 for each in (natural, self.white))
        self._unit = natural[0] / white[0]
        self._shapes = (
            white
            * self._unit
            * (natural / white / self._unit).clip(1e-12, 1e3) ** self.slopes[:, None]
            * (steps[self._starts] > -96)
        )
        self._peaks = self._shapes.max(1) + 1e-300
        variances = 1 + np.exp(_LOG_CONTRASTS)[:, None] * (self._shapes / self._peaks[:, None])[:, None]
        variances = variances.reshape(-1, len(self._starts)).T
        self._inverses, self._logs = 1 / variances, np.log(variances)
        self._step_table = lru_cache(maxsize=2)(self._steps)
        self._counted_logs = self._counts @ self._logs

    def likeliest(self, power: FloatArray, freedom: FloatArray | None = None) -> SceneStatistics:
        """From the squares of the features, (channels, features), and the share of each that a fit has left free."""
        power, channels = self._by_band(power), np.arange(len(power))
        counts = self._counts[None] if freedom is None else self._by_band(freedom)
        total = counts.sum(1, keepdims=True)
        costs = _cost(power @ self._inverses, self._counted_logs if freedom is None else counts @ self._logs, total)[
            0
        ].reshape(len(power), len(self.slopes), -1)
        # The grid is too coarse to compare models by, so its least cost is refined by a parabola.
        steps = costs[..., 1:-1].argmin(2)
        firsts = steps + np.arange(0, costs.size, costs.shape[2]).reshape(steps.shape)
        low, middle, high = costs.take(firsts), costs.take(firsts + 1), costs.take(firsts + 2)
        shift = (low - high) / np.maximum(2 * (low - 2 * middle + high), np.abs(low - high) + 1e-9)
        slope = (middle - (low - high) * shift / 4).argmin(1)
        place = steps[channels, slope] + 1 + shift[channels, slope]
        contrast = np.exp(_LOG_CONTRASTS[0] + 0.7 * place) / self._peaks[slope]
        variances = 1 + contrast[:, None] * self._shapes[slope]
        cost, noise = _cost((power / variances).sum(1), (counts * np.log(variances)).sum(1), total[:, 0])
        return SceneStatistics(slope, contrast, noise, cost)

    def weights(self, scene: SceneStatistics) -> FloatArray:
        """(channels, features): their inverse variances."""
        by_band = 1 / (scene.noise[:, None] * (1 + scene.contrast[:, None] * self._shapes[scene.slope]))
        return np.repeat(by_band, self._counts, 1)

    def cost(self, scene: SceneStatistics, power: FloatArray) -> FloatArray:
        weights = self.weights(scene)
        return np.asarray(
            (power * weights - np.log(weights)).sum(1) / 2 + _NOISE_PENALTY * (scene.noise > _FREE_NOISE_RATIO)
        )

    def steepened(self, scene: SceneStatistics, least_slope: float) -> SceneStatistics:
        """With at least this slope, and the same variance in a typical feature."""
        slope = np.minimum(scene.slope, np.count_nonzero(self.slopes >= least_slope) - 1)
        band = np.searchsorted(self._starts, np.count_nonzero(~self.redundant) // 2, "right") - 1
        ratio = self._shapes[scene.slope, band] / (self._shapes[slope, band] + 1e-300)
        return scene._replace(slope=slope, contrast=scene.contrast * ratio)

    def pixel_variances(self, scene: SceneStatistics, natural: FloatArray) -> FloatArray:
        """Of a first channel's scene along unit pictures, whose variances under the prior are `natural`."""
        scale = scene.noise[0] * scene.contrast[0] * self._unit
        return np.asarray(scale * (natural / self._unit) ** self.slopes[scene.slope[0]])

    @cached_property
    def redundant(self) -> BoolArray:
        """(features,)"""
        return np.asarray(self.white < _REDUNDANT * np.quantile(self.white, 0.75))

    @cached_property
    def empty(self) -> BoolArray:
        """(features,): those that hold noise alone, whatever the scene."""
        return np.asarray(self.white < 1e-8 * np.quantile(self.white, 0.75))

    def spike_information(self, weights: FloatArray) -> FloatArray:
        """(..., exposures): on a change of each single reading."""
        return np.asarray(weights[..., self._starts] @ self._spike_table)

    def step_information(self, weights: FloatArray, heights: FloatArray) -> FloatArray:
        """(exposures,): on a change by `heights` of the readings up to and including each."""
        return np.asarray(weights[self._starts] @ self._step_table(heights.tobytes()))

    @cached_property
    def _members(self) -> sparse.csr_array:
        """(features, bands)"""
        return sparse.csr_array(
            sparse.eye_array(len(self._counts), format="csr")[np.repeat(np.arange(len(self._counts)), self._counts)]
        )

    @cached_property
    def _spike_table(self) -> FloatArray:
        return np.asarray((sparse.csr_array(self.rotation * self.rotation) @ self._members).toarray().T)

    def _steps(self, heights: bytes) -> FloatArray:
        if not sparse.issparse(self.rotation):
            return self._by_band(np.square(np.cumsum(np.frombuffer(heights)[:, None] * self.rotation, 0))).T
        # A feature's running sum changes only at its own few readings.
        changes = sparse.csc_array(sparse.diags_array(np.frombuffer(heights)) @ self.rotation).sorted_indices()
        totals = np.append(0, np.cumsum(changes.data))
        changes.data *= (
            2 * (totals[1:] - np.repeat(totals[changes.indptr[:-1]], np.diff(changes.indptr))) - changes.data
        )
        return np.asarray(np.cumsum((changes @ self._members).toarray(), 0).T)

    def _by_band(self, values: FloatArray) -> FloatArray:
        return np.asarray(np.add.reduceat(values, self._starts, -1))


def _cost(chi_squared: FloatArray, log_determinant: FloatArray, count: FloatArray) -> tuple[FloatArray, FloatArray]:
    """With the factor on all variances that is likeliest, which is also returned."""
    ratio = chi_squared / np.maximum(count, 1e-9)
    free = np.maximum(ratio, 1)
    usual = np.minimum(free, _FREE_NOISE_RATIO)
    stated, raised = chi_squared / usual + count * np.log(usual), count * (1 + np.log(free)) + 2 * _NOISE_PENALTY
    raised = np.where(ratio > 1, raised, np.inf)
    return (np.minimum(raised, stated) + log_determinant) / 2, np.where(raised < stated, free, usual)
