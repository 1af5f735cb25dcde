"""Which parts of a scene a set of patterns sees."""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from ....arrays import FloatArray

_EDGES_CYCLES_PER_PX = (1 / 32, 1 / 16, 1 / 8, 1 / 4)
BANDS = len(_EDGES_CYCLES_PER_PX) + 1


@dataclass(frozen=True, eq=False)
class Coverage:
    feature_power: FloatArray
    """(features,): the variance per pixel that each feature explains in a natural picture."""
    bands: FloatArray
    """(BANDS,): the share of each octave of spatial frequency that lies in the span of the patterns."""
    balance: float
    """How well the patterns see changes along the worse axis, over how well they see them along the better."""

    @classmethod
    def of(cls, feature_power: FloatArray, pictures: FloatArray) -> "Coverage":
        """`pictures` (k, h, w) are orthonormal and span the patterns, or are random with the same summed power."""
        energy = (fft.dctn(pictures, axes=(1, 2), norm="ortho") ** 2).sum(0)
        return cls(feature_power, _band_shares(energy), _balance(energy))


def _band_shares(energy: FloatArray) -> FloatArray:
    frequency = np.hypot(*(np.indices(energy.shape) / (2 * np.reshape(energy.shape, (2, 1, 1)))))
    band = np.digitize(frequency, _EDGES_CYCLES_PER_PX).ravel()
    # A band that is empty in a small block takes the mean of all.
    total = np.bincount(band, energy.ravel(), BANDS) + 1e-3 * energy.mean()
    return np.asarray(total / (np.bincount(band, None, BANDS) + 1e-3)).clip(0, 1)


def _balance(energy: FloatArray) -> float:
    axes = [axis for axis in (energy[1:, 0], energy[0, 1:]) if axis.size]
    seen = [np.average(axis, weights=1 / np.arange(1, axis.size + 1)) + 1e-9 for axis in axes]
    return float(min(seen, default=1) / max(seen, default=1))
