"""A frame's bands as a few components. Most scenes hold few distinct spectra, and the rest of the bands is noise."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ...drivers.arrays import BoolArray, FloatArray
from .frame import Bands, Frame
from .linear import completed

_FIRST_RANK = 24
# Over the largest singular value that noise alone would give (Marchenko and Pastur).
_EDGE = 1.03
# Of the largest reading.
_ROUNDING = 1e-5


@dataclass(frozen=True, eq=False)
class Spectra:
    usable: BoolArray
    """(bands,): those that are trusted in every channel. The others have no part in the components."""
    scales: FloatArray
    """(usable bands,): the standard deviation of each one's readings."""
    vectors: FloatArray
    """(components, usable bands): orthonormal, and the strongest first."""

    @classmethod
    def of(cls, frame: Frame, most: int = 2**31) -> Self:
        """The singular vectors of its readings that stand above the noise."""
        usable = usable_bands(frame)
        readings, variance = _filled(frame, usable)
        scales = np.sqrt(variance.mean((1, 2), dtype=float)) + (_ROUNDING * np.abs(readings).max() or 1)
        vectors = _above_noise(_whitened(readings, variance, scales), most)
        return cls(usable, scales, vectors if len(vectors) else np.full((1, len(scales)), len(scales) ** -0.5))

    def extended(self, frame: Frame, most: int) -> Self:
        """With any further components that this frame clearly has, up to `most` in all. With none, this itself."""
        if not np.array_equal(usable_bands(frame), self.usable):
            return self.of(frame, most)
        values = _whitened(*_filled(frame, self.usable), self.scales)
        # Twice the noise, since the known vectors are not exact, and each change starts a video afresh.
        more = _above_noise((values - self.vectors.T @ (self.vectors @ values)) / 2, most - len(self.vectors))
        return replace(self, vectors=np.vstack([self.vectors, more])) if len(more) else self

    def components(self, frame: Frame) -> Frame:
        readings, variance = _filled(frame, self.usable)
        weights, bands = self.vectors / self.scales, Bands("component", tuple(range(len(self.vectors))))
        weights = weights.astype(np.float32)
        readings, variance = np.tensordot(weights, readings, 1), np.tensordot(weights**2, variance, 1)
        return replace(frame, readings=readings, variance=variance, bands=bands, references=None)

    def bands(self, components: FloatArray, power: int = 1) -> FloatArray:
        """(components, ...) to (bands, ...), with NaN for those that are not usable. Variances need a `power` of 2."""
        weights = np.full((len(self.usable), len(self.vectors)), np.nan, np.float32)
        weights[self.usable] = (self.vectors * self.scales).T ** power
        return np.tensordot(weights, components, 1)


def usable_bands(frame: Frame) -> BoolArray:
    return np.asarray(frame.trusted_by_band.all(1))


def _filled(frame: Frame, usable: BoolArray) -> tuple[FloatArray, FloatArray]:
    """The readings and the variance of those bands, with any that are missing at their likeliest values."""
    readings, variance = frame.readings[usable], frame.variance[usable]
    for band in np.flatnonzero(np.isinf(variance).any((1, 2))):
        plane = completed(Frame(frame.sensing, readings[band], variance[band]))
        readings[band], variance[band] = plane.readings, plane.variance
    return readings, variance


def _whitened(readings: FloatArray, variance: FloatArray, scales: FloatArray) -> FloatArray:
    """(bands, readings), with noise of variance 1 at most."""
    scales = scales.astype(np.float32)[:, None]
    by_reading = np.mean(variance.reshape(len(scales), -1) / scales**2, 0)
    return np.asarray(readings.reshape(len(scales), -1) / scales / np.sqrt(by_reading + max(0, 1 - by_reading.mean())))


def _above_noise(values: FloatArray, most: int) -> FloatArray:
    """Left singular vectors as rows, by subspace iteration (Halko, Martinsson and Tropp, 2011)."""
    edge, rank, random = _EDGE * np.sqrt(values.shape).sum(), _FIRST_RANK, np.random.default_rng(0)
    while True:
        rank = min(rank, *values.shape)
        span = values @ random.standard_normal((values.shape[1], rank), np.float32)
        for _ in range(3):
            span = values @ np.linalg.qr(values.T @ np.linalg.qr(span)[0])[0]
        vectors, strengths, _ = np.linalg.svd(span, full_matrices=False)
        if (count := min(most, int(np.sum(strengths > edge)))) < 0.7 * rank or rank == min(values.shape):
            return np.asarray(vectors.T[:count] * np.sign(vectors.sum(0) + 1e-12)[:count, None])
        rank *= 4
