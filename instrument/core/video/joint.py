"""Short passes of stored patterns: one Gaussian process over a window of readings, for each speed."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from ....drivers.arrays import BoolArray, FloatArray, IntArray
from .. import prior
from ..assessment.covariance import Covariance
from ..assessment.plane import footprint_px
from ..assessment.timeline import Timeline
from ..sensing import Sensing
from ..whitening import Whitening
from .shot import DISTANCES_PX, SHIFTS, Estimate, Forecast, Series, Shot, Snapshot
from .snapshot import snapshot

MOST_EXPOSURES = 300
"""In a frame. A window holds three such frames, or more short ones."""
_GROUP_EXPOSURES = 128
_UNIT_EXPOSURES, _FORECAST_EXPOSURES = 24, 64
_SMOOTH = 0.1
# Times are rounded to this share of the exposures' spacing, so that the windows of a loop share their factorisations.
_TICKS = 4
_CACHED_VALUES = 2**25
# The evidence on the speed at an instant is that of the readings within about this many exposures, and is softened.
_NEAR, _TEMPERATURE = 24, 2.0
_ROUNDING = 1e-5
# A channel moves if its slowest few speeds are less likely than this.
_STILL_SPEEDS, _STILL_ODDS = 3, 0.02


class _Model:
    """A bank's covariances, for windows that are given as bytes: their rows, and their times in ticks."""

    def __init__(self, sensing: Sensing, unit_ticks: int, window: int) -> None:
        matrix, rows = sensing.matrix.stored(), np.arange(sensing.exposures)
        self.features, self.patterns, self.flat = matrix.features(), matrix.dense(), matrix.flat_response
        parts, widths = zip(*Timeline(matrix, rows, np.ones(len(rows)), footprint_px(sensing)).gaussians, strict=True)
        self._parts, self._cross = np.array(parts), np.array(list(map(self.features.of, parts)))
        self._variances = self.features.of(self._cross.sum(0).T).diagonal().clip(1e-9)
        self._rates = np.outer(DISTANCES_PX / unit_ticks, 1 / np.array(widths))
        size = max(2, _CACHED_VALUES // (len(DISTANCES_PX) * window**2))
        self.factorised, self.towards = lru_cache(size)(self._factorised), lru_cache(size)(self._towards)

    def covariance(self, speed: int, rows: IntArray, ticks: IntArray) -> FloatArray:
        lags = np.abs(ticks[:, None] - ticks)
        kept = prior.kept(np.outer(self._rates[speed], np.arange(lags.max() + 1)), _SMOOTH)
        return np.asarray(sum(part[rows][:, rows] * each[lags] for part, each in zip(self._parts, kept, strict=True)))

    def _factorised(self, rows: bytes, ticks: bytes) -> list[Covariance]:
        found = []
        for speed in range(len(DISTANCES_PX)):
            powers, vectors = np.linalg.eigh(self.covariance(speed, *(np.frombuffer(a, int) for a in (rows, ticks))))
            powers = np.where(powers > 1e-11 * powers[-1], powers, 0)[::-1]
            found.append(Covariance(np.ascontiguousarray(vectors[:, ::-1], np.float32), powers, powers))
        return found

    def _towards(self, rows: bytes, ticks: bytes, tick: int) -> tuple[FloatArray, FloatArray]:
        """(speeds, n, k): from a window's features, without noise, to the bank's at `tick`. And what each explains."""
        kept = prior.kept(self._rates[..., None] * (np.frombuffer(ticks, int) - tick), _SMOOTH)
        cross = (kept.transpose(2, 0, 1) @ self._cross[:, np.frombuffer(rows, int)].swapaxes(0, 1)).astype(np.float32)
        maps = np.array([each.rotation.T @ cross[:, n] for n, each in enumerate(self.factorised(rows, ticks))])
        powers = np.array([each.natural for each in self.factorised(rows, ticks)])
        maps *= np.divide(1, powers, np.zeros_like(powers), where=powers > 1e-9 * powers[:, :1])[..., None]
        return maps, np.square(maps) @ (1 / self._variances) * powers


model = lru_cache(maxsize=2)(_Model)


class _Window(NamedTuple):
    key: tuple[bytes, bytes]
    series: Series
    level: FloatArray
    gains: FloatArray
    """(speeds, channels, n): the share of each feature that is signal."""
    costs: FloatArray
    """(speeds, channels, n): of each reading, given all the others."""


@dataclass(eq=False)
class JointEstimate(Estimate):
    # Every reading says a little of every feature, so what is known fades slowly towards the fine ones.
    most_boost = 100.0

    series: Series
    patterns: FloatArray
    speeds: list[tuple[FloatArray, FloatArray, FloatArray]]
    """For each: its rotation, its gains, and its map to the bank's features."""
    shares: FloatArray
    """(3, speeds, channels, 1)"""
    time_s: float
    moving: BoolArray

    def snapshot(self, period_s: float, move_px: float) -> Snapshot:
        return snapshot(self.sensing, self.series, self.time_s, period_s, move_px)._replace(moving=self.moving)

    def changes(self, views: FloatArray) -> FloatArray:
        residual = self.series.values - (views @ self.patterns.T)[:, self.series.rows]
        by_speed = np.array([(residual @ rotation * gains) @ onto for rotation, gains, onto in self.speeds])
        return np.asarray((self.shares * by_speed).sum(1))

    def adjoint(self, corrections: FloatArray) -> FloatArray:
        assert isinstance(self.features, Whitening)
        by_speed = (self.shares * (corrections @ self.features.pictures.T)[:, None]).sum(0)
        parts = [
            (each @ onto.T * gains) @ turn.T for each, (turn, gains, onto) in zip(by_speed, self.speeds, strict=True)
        ]
        return np.asarray(-sum(parts) @ self.patterns[self.series.rows])


class JointShot(Shot):
    def __init__(self, bank: Sensing, exposures: int, duration_s: float, live: bool) -> None:
        """For frames of about so many exposures, and that long."""
        self._bank, self._tick_s = bank, duration_s / exposures / _TICKS
        self._group = max(1, round(_GROUP_EXPOSURES / exposures))
        self._near_ticks = _TICKS * max(exposures, _NEAR)
        self._model = model(bank, _TICKS * max(exposures, _UNIT_EXPOSURES), (3 - live) * self._group * exposures)
        self._recent = -(-_FORECAST_EXPOSURES // exposures)
        self._frames = deque[Series]()
        self._latest: tuple[tuple[float, float], _Window] | None = None
        self._live, self._forgotten, self.lead = live, 0, 2 * self._group

    def forecast(self, series: Series) -> Forecast:
        both, new = Series.joined([*list(self._frames)[-self._recent :], series]), len(series.rows)
        covariance = self._model.covariance(len(DISTANCES_PX) // 2, both.rows, self._ticks(both))
        values, flat = self._filled(both), self._model.flat[both.rows]
        pedestal = np.outer(values[:, :-new] @ flat[:-new] / (flat[:-new] @ flat[:-new] or 1), flat)
        past = covariance[:-new, :-new] + 1e-5 * covariance.max() * np.eye(len(flat) - new)
        detail = (values - pedestal)[:, :-new] @ np.linalg.solve(past, covariance[:-new, -new:])
        return Forecast((values - pedestal)[:, -new:] - detail, detail, pedestal[:, -new:])

    def add(self, series: Series) -> None:
        self._frames.append(series)

    def at(self, times_s: Sequence[float]) -> list[Estimate]:
        return list(map(self._at, times_s))

    def _at(self, time_s: float) -> Estimate:
        frames, group = self._frames, self._group
        place = max(0, sum(each.times_s[0] <= time_s for each in frames) - 1) + self._forgotten
        first = self._forgotten + len(frames) - 2 * group if self._live else (place // group - 1) * group
        while self._forgotten < min(first, place):
            self._forgotten += bool(frames.popleft())
        window = self._window(list(frames)[: 3 * group])
        tick = round((time_s - window.series.times_s[0]) / self._tick_s)
        maps, explained = self._model.towards(*window.key, tick)
        lags = np.abs(np.frombuffer(window.key[1], int) - tick)
        near = np.exp((lags.min() - lags) / self._near_ticks).astype(np.float32)
        odds = softmax(window.costs @ near / -(_TEMPERATURE * self._near_ticks / _TICKS / _NEAR), 0)
        speeds = np.arange(len(DISTANCES_PX))
        shares = ((speeds + SHIFTS[:, None]).clip(0, speeds[-1])[:, None] == speeds[:, None]) @ odds
        known = (shares * np.vecdot(window.gains, explained[:, None])).sum(1)
        used = np.flatnonzero(shares.max((0, 2)) > 1e-3)
        parts = [(self._model.factorised(*window.key)[n].rotation, window.gains[n], maps[n]) for n in used]
        shares = shares[:, used] / shares[:, used].sum(1, keepdims=True)
        return JointEstimate(
            self._bank,
            self._model.features,
            window.level,
            known,
            window.series,
            self._model.patterns,
            parts,
            shares[..., None].astype(np.float32),
            time_s,
            odds[:_STILL_SPEEDS].sum(0) < _STILL_ODDS,
        )

    def _ticks(self, series: Series) -> IntArray:
        return np.asarray(np.rint((series.times_s - series.times_s[0]) / self._tick_s), int)

    def _window(self, frames: list[Series]) -> _Window:
        span = frames[0].times_s[0], frames[-1].times_s[-1]
        if self._latest is None or self._latest[0] != span:
            self._latest = span, self._fitted(Series.joined(frames))
        return self._latest[1]

    def _fitted(self, series: Series) -> _Window:
        key, flat = (series.rows.astype(int).tobytes(), self._ticks(series).tobytes()), self._model.flat[series.rows]
        series, present = series._replace(values=self._filled(series)), np.isfinite(series.variance)
        level = series.values @ flat / (flat @ flat or 1)
        noise = series.variance.sum(1, where=present) / present.sum(1).clip(1)
        sigma = np.sqrt(noise + (_ROUNDING * np.abs(series.values).max() or 1) ** 2, dtype=float)
        values = ((series.values - np.outer(level, flat)) / sigma[:, None]).astype(np.float32)
        gains, costs = [], []
        for covariance in self._model.factorised(*key):
            features, rotation = values @ covariance.rotation, covariance.rotation
            scene = covariance.likeliest(np.square(features, dtype=float))
            weights = covariance.weights(scene)
            gains.append(1 - scene.noise[:, None] * weights)
            weights = weights.astype(np.float32)
            information = weights @ np.square(rotation).T
            costs.append((np.square(features * weights @ rotation.T) / information - np.log(information)) / 2)
        return _Window(key, series, level.astype(np.float32), np.array(gains, np.float32), np.array(costs))

    def _filled(self, series: Series) -> FloatArray:
        """With each missing reading at its likeliest value."""
        missing, flat = np.isinf(series.variance), self._model.flat[series.rows]
        if not missing.any():
            return series.values
        covariance = self._model.covariance(len(DISTANCES_PX) // 2, series.rows, self._ticks(series))
        inverse = np.linalg.inv(covariance + np.outer(flat, flat) + 1e-6 * covariance.max() * np.eye(len(flat)))
        values = np.where(missing, np.float32(0), series.values)
        for channel in np.flatnonzero(missing.any(1) & ~missing.all(1)):
            lost = missing[channel]
            values[channel, lost] = -np.linalg.solve(inverse[lost][:, lost], inverse[lost] @ values[channel])
        return values
