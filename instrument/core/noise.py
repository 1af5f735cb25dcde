"""Each reading's variance, in the form that lets solvers reuse one factorisation for every frame."""

from dataclasses import dataclass, replace

import numpy as np

from ...drivers.arrays import BoolArray, FloatArray

_SHOT_SHARES = (0.0, 0.6, 0.9)
# Up to about this ratio, weighting a reading like the others is no worse than leaving it out.
_RATIO = 2.5
# Under-weighting quiet readings raises the error's variance by at most their mean ratio. Shot noise seldom gets here.
_LEAST_EFFICIENCY = 1 / 1.5


@dataclass(frozen=True, eq=False)
class Noise:
    """variance[i, j] = levels[i] * profile[j] + excess[i, j].

    Solvers factorise once for each profile. Readings with an excess are outliers, and are solved for exactly.
    """

    levels: FloatArray
    """(channels,)"""
    profile: FloatArray
    """(exposures,), with mean 1: shot noise grows with the light that a pattern lets through."""
    excess: FloatArray | None = None
    """(channels, exposures): infinite where a reading is missing. None if it would be all zeros."""

    @classmethod
    def of(cls, variance: FloatArray, flat_response: FloatArray, lit: BoolArray) -> "Noise":
        """`lit` (exposures,) is False for a pattern of zeros, whose reading says nothing whatever its weight."""
        with np.errstate(invalid="ignore", over="ignore", divide="ignore"):
            profile = _best_profile(variance, flat_response)
            levels = (variance @ (lit / (profile @ lit)).astype(variance.dtype)).astype(np.float64)
            ratios = variance * (1 / profile).astype(variance.dtype)
            ratios = ratios if lit.all() else ratios[:, lit]
            usual = np.isfinite(levels) & (ratios.max(1) <= _RATIO * levels)
            usual &= ~(levels * (1 / ratios).mean(1) * _LEAST_EFFICIENCY > 1)
        if usual.all():
            return cls(levels, profile)
        # The lower quartile of those present, which still holds when most of a channel's readings are bad.
        ranked = np.sort(ratios[~usual], 1)
        levels[~usual] = ranked[np.arange(len(ranked)), np.isfinite(ranked).sum(1) // 4]
        levels[~np.isfinite(levels)] = levels.max(where=np.isfinite(levels), initial=0)
        model = np.outer(levels, profile)
        outlying = ~usual[:, None] & lit & ((variance > _RATIO * model) | (_RATIO * variance < model))
        return cls(levels, profile, np.where(outlying | np.isinf(variance), variance - model, 0))

    @classmethod
    def white(cls, variance: float, exposures: int) -> "Noise":
        return cls(np.array([variance]), np.ones(exposures))

    def over(self, signal: FloatArray | float) -> "Noise":
        """Divided by the variance of the signal, which may be given for each channel."""
        excess = None if self.excess is None else self.excess / np.reshape(signal, (-1, 1))
        return replace(self, levels=self.levels / signal, excess=excess)

    def plus(self, floor: float) -> "Noise":
        return replace(self, levels=self.levels + floor)

    def variance(self) -> FloatArray:
        """(channels, exposures)"""
        return np.outer(self.levels, self.profile) + (0 if self.excess is None else self.excess)

    def masked(self, values: FloatArray) -> FloatArray:
        """With zeros where readings are missing."""
        return values if self.excess is None else np.where(np.isinf(self.excess), 0, values)

    def completed(self, readings: FloatArray, predicted: FloatArray) -> FloatArray:
        """Readings of the usual noise that give the same estimate as these do, given that it has `predicted` them."""
        if self.excess is None:
            return readings
        share = np.divide(self.excess, self.variance(), np.sign(self.excess), where=np.isfinite(self.excess))
        readings = self.masked(readings)
        return np.asarray(readings + share.clip(0) * (predicted - readings), readings.dtype)


def _best_profile(variance: FloatArray, flat_response: FloatArray) -> FloatArray:
    if flat_response.min() < 0 or flat_response.max() <= 0:
        return np.ones(len(flat_response))
    seen = variance.mean(0)
    if not np.isfinite(seen).all():
        seen = variance.sum(0, where=np.isfinite(variance)) / np.isfinite(variance).sum(0)
    options = 1 + np.outer(_SHOT_SHARES, flat_response / flat_response.mean() - 1)
    # Scaled at the median and with the misfit capped, so that outliers do not choose it.
    middle = np.argsort(seen)[np.isfinite(seen).sum() // 2]
    misfits = np.fmin(np.abs(options - options[:, middle, None] * seen / seen[middle]), 1).sum(1)
    return np.asarray(options[misfits.argmin()])
