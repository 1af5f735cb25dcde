"""Motion, channel by channel. It gives the readings of the pass's mean scene, with the weight that they deserve."""

from typing import NamedTuple

import numpy as np
from scipy import fft, sparse

from ....drivers.arrays import BoolArray, FloatArray
from .covariance import SceneStatistics
from .fit import Fit
from .timeline import Timeline

# A scene that moves at any speed is likelier at this one than at rest.
_PROBE_PX = 1 / 16
_LOG_NOISES = np.arange(-40, 12.0)
_MOST_BOOST = 2.0
_MARGIN = 4.0
_UNSTEADY_MARGIN = -1.0


class Stilled(NamedTuple):
    moving: BoolArray
    """(channels,)"""
    values: FloatArray
    noise: FloatArray
    """(channels,): a factor on the variance."""
    cost: FloatArray


def may_move(line: Timeline, values: FloatArray, still: SceneStatistics) -> BoolArray:
    """(channels,). `values` are in units of their noise, less their pedestals, and `still` is their fit at rest."""
    if not line.distances_px:
        return np.zeros(len(values), bool)
    probe = line.moving(_PROBE_PX)
    return np.asarray((probe.likeliest(np.square(values @ probe.rotation)).cost < still.cost) | (still.noise > 1.5))


def stilled(line: Timeline, values: FloatArray, still: SceneStatistics, unsteady: bool) -> Stilled:
    """Where the light is `unsteady`, that may well have been motion, so less evidence is asked for."""
    # With nothing redundant, fine texture cannot be told from noise, and the readings come first.
    noise = np.where((still.noise > 1.5) & (line.still.redundant.sum() > 2), still.noise, 1)
    found = Stilled(np.zeros(len(values), bool), values.copy(), noise, still.cost.copy())
    if not len(suspects := np.flatnonzero(may_move(line, values, still))):
        return found
    features = [values[suspects] @ line.moving(each).rotation for each in line.distances_px]
    scenes = [line.moving(each).likeliest(np.square(z)) for each, z in zip(line.distances_px, features, strict=True)]
    # Missed motion costs far more than imagined motion, which only gives up what the pairs' sums say.
    margin = np.where(unsteady | (noise[suspects] > 1), _UNSTEADY_MARGIN, _MARGIN)
    best = np.argmin([still.cost[suspects] - margin, *(scene.cost for scene in scenes)], 0) - 1
    for choice in np.unique(best[best >= 0]):
        these, distance_px = best == choice, line.distances_px[choice]
        scene, channels = scenes[choice].of(these), suspects[these]
        found.moving[channels], found.cost[channels] = True, scene.cost + _MARGIN
        found.values[channels], found.noise[channels] = _mean_scene(line, distance_px, features[choice][these], scene)
    return found


def _mean_scene(
    line: Timeline, distance_px: float, features: FloatArray, scene: SceneStatistics
) -> tuple[FloatArray, FloatArray]:
    """The posterior mean of the still readings, and the noise at which still readings would say as much."""
    still, moving, to_still = line.still, line.moving(distance_px), line.to_still(distance_px)
    gains = 1 - scene.noise[:, None] * moving.weights(scene)
    natural = np.maximum(still.natural, 1e-9 * still.natural[0])
    known = gains * moving.natural @ (np.square(to_still) @ (1 / natural))
    mean, noise = as_still(features * gains @ to_still, known, natural, 1.0, _MOST_BOOST)
    return mean @ still.rotation.T @ line.noise, noise


def as_still(
    mean: FloatArray, known: FloatArray, natural: FloatArray, least: float, most_boost: float
) -> tuple[FloatArray, FloatArray]:
    """Still features that say as much as a posterior `mean` (channels, k), and their noise, of at least `least`.

    `known` (channels,) is the number of features that it is worth, and `natural` (k,) their variances under the prior.
    """
    ratios, sample = np.exp(_LOG_NOISES) * natural.max(), np.sort(natural)[:: 1 + len(natural) // 2048]
    table = (sample / (sample + ratios[:, None])).mean(1) * len(natural)
    ratio = np.exp(np.interp(-known, -table, np.log(ratios)))
    contrast = np.maximum((mean**2 / natural).sum(1) / np.maximum(known, 1), 1e-30)
    noise = np.maximum(ratio * contrast, least)
    # Every method will shrink what is noisy, and the posterior mean has been shrunk once already.
    return mean * np.minimum(1 + (noise / contrast)[:, None] / natural, most_boost), noise


def fine_wander(line: Timeline, fit: Fit) -> FloatArray:
    """(exposures,): changes of the scene's mean that are too quick for the events, where motion has no model.

    Each reference and each pair's sum samples that mean. They are smoothed by the likeliest Wiener filter.
    """
    still = line.still
    if line.distances_px or fit.scene.noise[0] < 1.5 or not sparse.issparse(still.rotation):
        return np.zeros(len(line))
    pedestal, shares = line.pedestal @ still.rotation, still.rotation * still.rotation
    chosen = np.flatnonzero(still.empty & (np.abs(pedestal) > 0.1 * np.abs(pedestal).max()))
    if len(chosen) < 16:
        return np.zeros(len(line))
    times = (np.arange(len(line)) @ shares / shares.sum(0))[chosen]
    order = np.argsort(times)
    spectrum = fft.dct((fit.residual[chosen] / pedestal[chosen])[order], norm="ortho")
    orders = np.arange(1, len(chosen) + 1)
    signals = [(corner / orders) ** power for power in (2, 4) for corner in np.geomspace(1, 30 * len(chosen), 16)]
    signal = min(signals, key=lambda each: np.log(np.mean(spectrum**2 / (1 + each))) + np.log1p(each).mean())
    smooth = fft.idct(spectrum * signal / (1 + signal), norm="ortho")
    return np.asarray(np.interp(np.arange(len(line)), times[order], smooth))
