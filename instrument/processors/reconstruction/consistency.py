"""The last step of every method but `linear`: the picture's own readings must agree with the frame's."""

import numpy as np

from ...core import FloatArray, Posterior

# Readings are float32, and so are the sums that predict them.
_ROUNDING = 1e-6
# Of the picture's RMS value: ever firmer pulls towards the readings, of which the first that is enough is taken.
_SPREADS = (0.01, 0.03, 0.1, 0.3, 1.0, 3.0)


def reconciled(posterior: Posterior, canvas: FloatArray) -> FloatArray:
    """`canvas` if its chi-squared is within three standard deviations of what noise gives, or else a near one that is.

    It is drawn towards the linear estimate's readings, and need fit no better than that does. The frame's own may
    contradict each other, and to chase them would amplify the noise.
    """
    sensing, variance = posterior.frame.sensing, posterior.frame.uncertainty()
    readings, count = np.where(np.isfinite(variance), posterior.frame.readings, 0), np.isfinite(variance).sum()
    floor = (_ROUNDING * float(np.abs(posterior.statistics.readings).max()) or 1.0) ** 2
    weights = 1 / (variance.astype(np.float64) + floor)

    def misfit(picture: FloatArray) -> float:
        return float(np.vdot(weights, np.square(sensing.forward(picture) - readings, dtype=np.float64)) / count)

    scatter = 3 * (2 / count) ** 0.5
    if (found := misfit(canvas)) <= 1 + scatter:
        return canvas
    reference = posterior.canvas
    allowed = (1 + scatter) * max(1, misfit(reference))
    change: FloatArray = canvas - reference
    unit = float(np.sqrt(np.mean(np.square(reference, dtype=np.float64))))
    for spread in _SPREADS:
        if found <= allowed or not unit:
            break
        change = sensing.regularised(variance, spread * unit)(np.zeros_like(readings), change)
        found = misfit(reference + change)
    return reference + change if found <= allowed else reference
