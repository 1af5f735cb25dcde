"""What disturbances cost the picture, as shares of the squared error that a clean pass would leave.

The first event of every `Fit` here is the level and the zero.
"""

from collections.abc import Callable, Sequence

import numpy as np

from ....drivers.arrays import FloatArray, IntArray
from ....drivers.events import Flag
from .covariance import SceneStatistics
from .fit import Event, Fit
from .timeline import Timeline

# In standard deviations, and as a share of the picture's squared error: a reading that is worth a second look.
_UNLIKELY, _SHAPING = 2.5, 0.12
_MOST_DOUBTS = 3
# Bad readings flatten the spectrum that is fitted, and then each would seem to matter little.
_LEAST_SLOPE = 0.8
# Of the scene's variance: an error too small to see, and one for readings with no references, which cannot be retaken.
_INVISIBLE, _TOLERATED = 0.001, 0.2


def expected_losses(line: Timeline, fit: Fit, typical: FloatArray, noise: float, channels: float) -> dict[Flag, float]:
    """For each cause, after its correction. `fit` is of the sum of so many `channels`, which share its errors.

    But each loses its own reading to a spike, so that is judged on any `typical` ones, (channels, exposures).
    `noise` is a channel's variance over the stated one.
    """
    if len(fit.events) == 1 and noise < 2:
        return {}
    still, quiet = line.still, fit.scene.quiet()
    noisy = quiet._replace(contrast=quiet.contrast / noise, noise=quiet.noise * noise)
    losses = {Flag.EXCESS_NOISE: _error(line, fit, noisy) / _error(line, fit, quiet) - 1}
    for cause in sorted({event.cause for event in fit.events} - {Flag.NONE}):
        # Whatever moves, it is a still picture that is made.
        scenes, sharing = [fit.scene if fit.covariance is still else quiet], channels
        own = [event for event in fit.events if event.cause is cause]
        if cause is Flag.SPIKES:
            scenes = [Fit(still, values, [fit.events[0], *own], None).scene.quiet() for values in typical] or scenes
            scenes, sharing = [still.steepened(each, _LEAST_SLOPE) for each in scenes], 1
        before, after = (sum(_error(line, fit, each, events) for each in scenes) for events in ([], own))
        losses[cause] = (after / before - 1) / sharing
    return losses


def doubtful_readings(line: Timeline, fit: Fit, leave_out: Callable[[IntArray], Event], channels: float) -> FloatArray:
    """(exposures,): for each reading that is unlikely and shapes the picture, the cost of leaving it out, or NaN."""
    found = np.full(len(line), np.nan)
    for place in np.argsort(-np.abs(fit.spike_scores()) * (line.rows >= 0))[:_MOST_DOUBTS]:
        # The scene's statistics are fitted without it, or they would cover for it.
        spike = leave_out(place[None])
        scene = Fit(fit.covariance, fit.values, [*fit.events, spike], fit.scene).scene
        score = Fit(fit.covariance, fit.values, fit.events, scene, 0).spike_scores()[place]
        scene = line.still.steepened(scene, _LEAST_SLOPE)
        loss = _error(line, fit, scene, [spike]) / _error(line, fit, scene) - 1
        # A part of the channels' detail averages out in their sum, and a part is common to them.
        if abs(score) > _UNLIKELY and score**2 * loss > _SHAPING * np.sqrt(channels):
            found[place] = loss
    return found


def effect(line: Timeline, fit: Fit, event: Event) -> float:
    """What an event would cost if it were not corrected."""
    still, scene = line.still, fit.scene.quiet()
    features = event.columns @ fit.amounts[fit.events.index(event)] @ still.rotation
    added = np.square(features * (1 - still.weights(scene)[0]))
    return float(np.sum(added[~still.empty] / still.white[~still.empty])) / _error(line, fit, scene)


def _error(line: Timeline, fit: Fit, scene: SceneStatistics, events: Sequence[Event] = ()) -> float:
    """The expected squared error of a still block, taking each feature to measure one direction of it."""
    still, noise = line.still, scene.noise[0]
    fit = Fit(still, fit.values, [fit.events[0], *events], scene, 0)
    gains, seen = 1 - noise * fit.weights, ~still.redundant
    measured = np.sum((gains * noise + gains**2 * fit.disturbance_variances())[seen] / still.white[seen])
    variances = still.pixel_variances(scene, line.cosine_variances)
    tolerated = (_INVISIBLE if line.off.any() else _TOLERATED) * variances[1:].sum()
    return float(measured + variances[np.count_nonzero(seen) :].sum() + tolerated) + 1e-300
