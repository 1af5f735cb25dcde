"""The noise of readings that came with no word of it.

A scene fades from the strong features to the weak ones and noise does not, and where the scene is plain only noise
is left. Those two tell them apart.
"""

from dataclasses import dataclass

import numpy as np
import scipy
from scipy.special import softmax

from ...drivers.arrays import FloatArray
from .linear.statistics import LEVEL_PRECISION
from .matrices import Matrix
from .noise import Noise
from .whitening import Whitening

_BANDS = 24
_CONTRASTS = np.geomspace(1e-5, 10, 30)
# A textured block fades more slowly than the prior: its power goes as that of the noise to one of these.
_TILTS = np.array([0, 0.2, 0.4])
_FEWEST_BLOCKS_FOR_A_SLOPE = 12
_FEWEST_SPARE = 16
_AS_LIKELY = 0.2


@dataclass(frozen=True, eq=False)
class NoiseLaw:
    """White noise whose variance is a quadratic in a block's brightness: read noise, shot noise and model error."""

    coefficients: FloatArray
    """From the constant up."""
    to_brightness: FloatArray
    """(exposures,): a block's brightness from its readings."""

    @classmethod
    def constant(cls, deviation: float, exposures: int) -> "NoiseLaw":
        return cls(np.array([deviation**2]), np.zeros(exposures))

    def at_least(self, variance: float) -> "NoiseLaw":
        return NoiseLaw(np.append(max(self.coefficients[0], variance), self.coefficients[1:]), self.to_brightness)

    def variance(self, readings: FloatArray) -> FloatArray:
        """(blocks,), for `readings` (blocks, exposures)."""
        brightness = np.abs(np.nan_to_num(readings, posinf=0, neginf=0) @ self.to_brightness)
        return np.asarray(np.polynomial.polynomial.polyval(brightness, self.coefficients))


def estimate_noise(matrix: Matrix, readings: FloatArray) -> NoiseLaw:
    """The likeliest law for `readings` (blocks, exposures), in their own units, whatever each block's contrast."""
    readings = readings.astype(np.float64)
    found = matrix.features()
    features, noise, flat = found.of(readings), found.noise, found.flat
    to_level = flat / (flat @ flat + LEVEL_PRECISION)
    to_brightness, detail = found.adjoint(to_level[None])[0], features - np.outer(features @ to_level, flat)
    if (
        (spare := len(matrix) - len(noise)) >= _FEWEST_SPARE
        and len(readings) < _FEWEST_BLOCKS_FOR_A_SLOPE
        and isinstance(found, Whitening)
    ):
        # More readings than unknowns measure the noise directly. One direction is left for an offset.
        left, offset = readings @ found.vectors[:, len(noise) :], found.vectors[:, len(noise) :].sum(0)
        left -= np.outer(left @ offset, offset) / (offset @ offset or 1)
        return NoiseLaw.constant(float(np.sqrt(np.mean(left**2) * spare / (spare - 1))), len(matrix))
    weakest = np.argsort(noise)[1:]
    if len(weakest) < 3 or not detail[:, weakest].any():
        return NoiseLaw.constant(0.0, len(matrix))
    starts = np.unique(np.geomspace(1, len(weakest), _BANDS, endpoint=False).astype(int) - 1)
    counts = np.diff(starts, append=len(weakest))
    noise = np.add.reduceat(noise[weakest], starts) / counts
    power = np.add.reduceat(detail[:, weakest] ** 2, starts, 1)

    brightness = np.abs(readings @ to_brightness)
    sloped = len(readings) >= _FEWEST_BLOCKS_FOR_A_SLOPE and brightness.any()
    bright = float(np.quantile(brightness, 0.99)) or 1.0
    terms = np.polynomial.polynomial.polyvander(brightness / bright, 2 if sloped else 0)
    unit = float((power / counts).mean(1).max())
    # In one block alone, texture and noise look too much alike, and taking noise for texture is the worse mistake.
    weights = _likeliest(power / unit, counts, noise / noise[-1], terms, _TILTS if sloped else _TILTS[:1])
    law = NoiseLaw(weights * unit / noise[-1] / bright ** np.arange(len(weights)), to_brightness)
    excess = np.median(law.variance(readings) / _most_variance(matrix, readings))
    return law if excess < 2 else NoiseLaw(law.coefficients / excess, to_brightness)


def _most_variance(matrix: Matrix, readings: FloatArray) -> FloatArray:
    """(blocks,). Points and speckle have the spectrum of noise, but the plain picture shows that it is less.

    Points leave most steps between pixels small (Donoho, 1995), and speckle's darkest pixels crowd together.
    """
    solver = matrix.solver(Noise.white(1e-6 * matrix.typical_power, len(matrix)))

    def spreads(values: FloatArray) -> FloatArray:
        pictures = solver(values).reshape(len(values), *matrix.block)
        steps = np.diff(pictures, axis=1 + int(matrix.block[1] > 1))
        darkest = np.ptp(np.quantile(pictures, (0.02, 0.2), (1, 2)), axis=0)
        return np.array([np.quantile(np.abs(steps), 0.8, (1, 2)), darkest], float)

    of_noise = spreads(np.random.default_rng(0).standard_normal((4, len(matrix)))).mean(1, keepdims=True)
    return np.asarray((spreads(readings) / (of_noise + 1e-300)).min(0) ** 2 + 1e-300)


def _likeliest(
    power: FloatArray, counts: FloatArray, noise: FloatArray, terms: FloatArray, tilts: FloatArray
) -> FloatArray:
    """The weights of `terms` (blocks, k) in the noise, given the `power` (blocks, bands) of `counts` features each."""
    scenes = (_CONTRASTS[:, None, None] * noise ** tilts[:, None]).reshape(-1, len(noise))

    def misfit(logs: FloatArray) -> tuple[float, FloatArray]:
        parts = terms * np.exp(logs)
        total = scenes + parts.sum(1)[:, None, None] * noise
        costs = (counts * np.log(total) + power[:, None] / total).sum(2) / 2
        shares = softmax(-costs, 1)
        slopes = (shares * (((counts - power[:, None] / total) / total) @ noise)).sum(1) / 2
        return float(np.sum(costs.min(1) + np.log(shares.max(1)))), slopes @ parts

    starts = (np.full(terms.shape[1], np.log(start)) for start in (1e-3, 0.1))
    fits = [scipy.optimize.minimize(misfit, start, jac=True, bounds=[(-25, 3)] * len(start)) for start in starts]
    best = min(fits, key=lambda fit: fit.fun)
    logs = best.x
    # Where noise is too faint to measure, the most that is as likely is a safer figure than none at all.
    while len(logs) == 1 and logs[0] < 3 and misfit(logs + 0.2)[0] < best.fun + _AS_LIKELY:
        logs = logs + 0.2
    return np.asarray(np.exp(logs))
