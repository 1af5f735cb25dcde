"""Long passes: each feature is followed through time by a Kalman filter of its own, for each speed."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ....drivers.arrays import FloatArray, IntArray
from .. import prior
from ..coefficients import Coefficients
from ..frame import Frame
from ..linear import completed
from ..matrices import TransformMatrix
from ..sensing import Sensing
from .shot import DISTANCES_PX, SHIFTS, Estimate, Forecast, Series, Shot

_UNIT_FRAMES = 3.5
_LEAD_FRAMES = 60
_MOST_LEAD_VALUES = 2**23
# In frames: the memory of the scene's spectrum, and of the evidence on its speed.
_SPECTRUM_FRAMES, _NEAR_FRAMES = 30, 2
_FREEDOM = 4
# In standard deviations of the scene, and over the next largest reading.
_SPIKE, _ISOLATION, _MOST_SPIKES = 10.0, 3.0, 4
_ROUNDING = 1e-10


def is_separable(sensing: Sensing) -> bool:
    """Whether each reading measures one feature of the bank, which therefore has that reading's time."""
    return isinstance(sensing.matrix, TransformMatrix) and sensing.matrix.basis.orthogonalised[1] is None


def feature_series(frame: Frame, bank: Sensing) -> Series:
    """`frame` has been corrected, but has its times. Unless the bank is separable, it is the frame's own sensing."""
    frame, times_s = completed(frame), frame.exposure_times_s
    noise = frame.sensing.matrix.noise(frame.uncertainty())
    features, lost = frame.sensing.matrix.features(noise.profile if is_separable(bank) else None), ~frame.trusted
    variance = np.where(lost[:, None], np.inf, np.outer(noise.levels, features.noise)).astype(np.float32)
    values = features.of(np.where(lost[:, None], 0, frame.readings)).astype(np.float32)
    if not (isinstance(features, Coefficients) and is_separable(bank)):
        return Series(np.arange(values.shape[1]), np.full(values.shape[1], times_s.mean()), values, variance)
    shares = abs(features.mix)
    return Series(_places(bank)[features.functions], times_s @ shares / shares.sum(0), values, variance)


@lru_cache(maxsize=2)
def _places(bank: Sensing) -> IntArray:
    features, places = bank.matrix.features(), np.zeros(np.prod(bank.block), int)
    assert isinstance(features, Coefficients)
    places[features.functions] = np.arange(len(features.functions))
    return places


class _Filter:
    """Forwards or backwards in time. Each feature has a prior variance of 1."""

    def __init__(self, rates: FloatArray, channels: int, direction: int = 1) -> None:
        """`rates` (speeds, k) is the correlation that each loses in a second."""
        self._rates, self._direction, self._last_s = rates, direction, np.full(rates.shape[1], np.nan)
        self._state = np.zeros((3, len(rates), channels, rates.shape[1]), np.float32)
        """The mean; the mean if every reading had been 1; and the variance that has been explained."""

    def predicted(self, series: Series) -> FloatArray:
        """(3, speeds, channels, n)"""
        return _decayed(self._state[..., series.rows], self._rates[:, None, series.rows], self._ages(series))

    def update(self, series: Series) -> None:
        """The variance of `series` is over the features' own."""
        mean, response, explained = self.predicted(series)
        gain = (1 - explained) / (1 - explained + series.variance + np.float32(_ROUNDING))
        news = series.values - mean, 1 - response, 1 - explained
        self._state[..., series.rows] = (mean, response, explained) + gain * np.array(news)
        self._last_s[series.rows] = series.times_s

    def run(self, waiting: deque[Series], time_s: float, speeds: IntArray) -> FloatArray:
        """Takes the readings up to an instant, and gives (3, hypotheses, channels, k) for `speeds`."""
        while waiting and (due := (waiting[0].times_s <= time_s) == (self._direction > 0)).any():
            self.update((series := waiting.popleft()).select(due))
            if not due.all():
                waiting.appendleft(series.select(~due))
                break
        state = self._state[:, speeds, np.arange(speeds.shape[1])]
        return _decayed(state, self._rates[speeds], np.abs(time_s - self._last_s))

    def _ages(self, series: Series) -> FloatArray:
        return np.asarray(np.abs(series.times_s - self._last_s[series.rows]))


def _decayed(state: FloatArray, rates: FloatArray, ages_s: FloatArray) -> FloatArray:
    kept = np.exp(rates * -np.fmin(ages_s, 1e9).astype(np.float32))
    state *= kept
    state[2] *= kept
    return state


@dataclass(eq=False)
class SeparateEstimate(Estimate):
    mean: FloatArray
    """(3, channels, k)"""
    response: FloatArray

    def changes(self, views: FloatArray) -> FloatArray:
        return np.asarray(self.mean - self.response * self.features.of_blocks(views - self.level[:, None]))

    def adjoint(self, corrections: FloatArray) -> FloatArray:
        """For an orthogonal basis."""
        features = self.features.of_blocks(corrections.reshape(-1, corrections.shape[2])).reshape(self.mean.shape)
        return -self.features.blocks((self.response * features).sum(0))


class SeparateShot(Shot):
    def __init__(self, bank: Sensing, duration_s: float) -> None:
        self._bank, self._duration_s, self._features = bank, duration_s, bank.matrix.features()
        # The features' order of strength stands for their spatial frequency.
        ranks = np.argsort(np.argsort(-self._features.power, kind="stable")) + 0.5
        rates = prior.decay_rates(np.sqrt(4 * np.pi * ranks / np.prod(bank.block)))
        self._rates = np.outer(DISTANCES_PX / (_UNIT_FRAMES * duration_s), rates).astype(np.float32)
        self._bands = np.log2(1 + ranks / 16).astype(int)
        self._sums = np.zeros((3, bank.channels, self._bands.max() + 1))
        """For each band of features: their number, their power and their noise."""
        self._level: FloatArray | None = None
        self._last_values = np.zeros((bank.channels, len(ranks)), np.float32)
        self._newest, self._forward = (_Filter(self._rates, bank.channels) for _ in range(2))
        self._waiting, self._costs = deque[Series](), deque[tuple[float, FloatArray]]()
        self.lead = int(np.clip(_MOST_LEAD_VALUES // (bank.channels * len(ranks)), 2, _LEAD_FRAMES))

    def forecast(self, series: Series) -> Forecast:
        assert self._level is not None
        series, power = self._centred(series), self._power()[:, self._bands[series.rows]]
        mean, response, explained = self._newest.predicted(series)[:, len(DISTANCES_PX) // 2]
        mean = mean / response.clip(0.5)
        weights = (explained > 0.5) * np.isfinite(self._without_spikes(series).variance) / np.sqrt(power)
        pedestal = np.outer(self._level, self._features.flat[series.rows])
        return Forecast((series.values - mean) * weights, mean * weights, pedestal * weights)

    def add(self, series: Series) -> None:
        if self._level is None:
            flat = self._features.flat[series.rows]
            self._level = (series.values @ flat / (flat @ flat or 1)).astype(np.float32)
        series = self._without_spikes(self._centred(series))
        self._last_values[:, series.rows], present = series.values, np.isfinite(series.variance)
        terms = np.where(present, [present, series.values**2, series.variance], 0)
        self._sums *= 1 - 1 / _SPECTRUM_FRAMES
        self._sums += terms @ (self._bands[series.rows, None] == np.arange(self._sums.shape[2]))
        power = self._power()[:, self._bands[series.rows]]
        series = series._replace(variance=series.variance / power)
        mean, _, explained = self._newest.predicted(series)
        variance = 1 - explained + np.where(present, series.variance, 0) + np.float32(1e-6)
        costs = np.log(variance) + (_FREEDOM + 1) * np.log1p(
            (series.values - mean) ** 2 / (power * variance * _FREEDOM)
        )
        self._costs.append((float(series.times_s.mean()), (costs * present).sum(2, float)))
        self._newest.update(series)
        self._waiting.append(series)

    def at(self, times_s: Sequence[float]) -> list[Estimate]:
        speeds = [(self._likeliest_speed(each) + SHIFTS[:, None]).clip(0, len(DISTANCES_PX) - 1) for each in times_s]
        backward, waiting = _Filter(self._rates, self._bank.channels, -1), deque(reversed(self._waiting))
        afters = [backward.run(waiting, *each) for each in zip(times_s[::-1], speeds[::-1], strict=True)]
        befores = (self._forward.run(self._waiting, *each) for each in zip(times_s, speeds, strict=True))
        return [self._combined(before, afters.pop()) for before in befores]

    def _combined(self, before: FloatArray, after: FloatArray) -> Estimate:
        """Each is weighted by the variance that the other leaves (Fraser and Potter, 1969)."""
        assert self._level is not None
        left = np.float32(1 + 1e-6) - np.array([after[2], before[2]])
        weights = left / (left[0] + left[1] - left[0] * left[1])
        mean, response = weights[0] * before[:2] + weights[1] * after[:2]
        known = (1 - weights[0] * left[1]).sum(2)
        return SeparateEstimate(self._bank, self._features, self._level, known, mean, response)

    def _likeliest_speed(self, time_s: float) -> IntArray:
        while len(self._costs) > 1 and self._costs[0][0] < time_s - 6 * _NEAR_FRAMES * self._duration_s:
            self._costs.popleft()
        times_s, costs = zip(*self._costs, strict=True)
        lags = np.abs(np.array(times_s) - time_s) / (_NEAR_FRAMES * self._duration_s)
        return np.asarray(np.tensordot(np.exp(lags.min() - lags), costs, 1).argmin(0))

    def _without_spikes(self, series: Series) -> Series:
        """A reading that stands far above all the others is left out, unless its pattern read the same last time."""
        news = np.minimum(np.abs(series.values - self._last_values[:, series.rows]), np.abs(series.values))
        sizes = news / np.sqrt(self._power()[:, self._bands[series.rows]])
        if not self._sums.any() or sizes.shape[1] <= _MOST_SPIKES:
            return series
        others = np.partition(sizes, -1 - _MOST_SPIKES)[:, -1 - _MOST_SPIKES, None]
        is_spike = sizes > np.maximum(_SPIKE, _ISOLATION * others)
        return series._replace(variance=np.where(is_spike, np.float32(np.inf), series.variance))

    def _centred(self, series: Series) -> Series:
        assert self._level is not None
        pedestal = np.outer(self._level, self._features.flat[series.rows]).astype(np.float32)
        return series._replace(values=series.values - pedestal)

    def _power(self) -> FloatArray:
        """(channels, bands): the scene's contrast. A band that has had few readings leans on the others."""
        count, total, noise = self._sums
        signal = np.maximum(total - noise, noise / np.sqrt(count + 1))
        typical = signal[:, :3].sum(1, keepdims=True) / (count[:, :3].sum(1, keepdims=True) + 1e-9)
        power = (signal + 2 * typical) / (count + 2)
        return np.asarray(np.maximum(power, 1e-8 * power.max() or 1), np.float32)
