"""Variances as a level per channel times a profile over exposures, which lets solvers reuse their factorisations."""

import numpy as np

from ..arrays import FloatArray

_SHOT_SHARES = (0.0, 0.6, 0.9)


def profile(flat_response: FloatArray, shot_share: float) -> FloatArray:
    """(exposures,) with mean 1: shot noise grows with the light that a pattern lets through."""
    if not shot_share:
        return np.ones(len(flat_response))
    return np.asarray(1 - shot_share + shot_share * flat_response / flat_response.mean())


def separate(variance: FloatArray, flat_response: FloatArray) -> tuple[FloatArray, float]:
    """The level of each channel, and the shot share whose `profile` fits `variance` (channels, exposures) best."""
    levels = variance.mean(1)
    seen = variance.mean(0)
    if flat_response.min() < 0 or flat_response.max() <= 0 or not seen.any():
        return levels, 0.0
    seen /= seen.mean()
    return levels, min(_SHOT_SHARES, key=lambda share: float(np.abs(profile(flat_response, share) - seen).sum()))
