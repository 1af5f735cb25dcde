"""One part of a schedule. Its scene is expected to move, and it is tested against the parts around it, in `video`."""

from dataclasses import replace

import numpy as np

from ..frame import Frame

_FEWEST_REFERENCES = 5
# The times over which the brightness may change, in gaps between references.
_LENGTHS = np.array([1.0, 2.0, 5.0, 25.0])


def steadied(frame: Frame) -> Frame:
    """With the brightness held at its mean. A change of it would otherwise swamp the masks' fine detail.

    The all-on exposures sample it, and a Gaussian process with the likeliest length and size fills in the rest.
    """
    sensing, times_s = frame.sensing, frame.exposure_times_s
    whole, lit = np.isfinite(frame.variance).all(-1), sensing.flat_response > 0.999 * np.prod(sensing.block)
    samples, variances = (each[whole][:, lit].sum(0, float) for each in (frame.readings, frame.variance))
    if len(samples) < _FEWEST_REFERENCES or not samples.var() > 2 * (noise := variances.mean()) or samples.min() <= 0:
        return frame
    gaps = (times_s[:, None] - times_s[lit]) * len(samples) / np.ptp(times_s)
    changes, noise = samples - samples.mean(), noise + 1e-8 * samples.var()
    kernels = samples.var() * np.exp(-0.5 * (gaps[lit] / _LENGTHS[:, None, None]) ** 2)
    covariances = kernels + noise * np.eye(len(samples))
    weights = np.linalg.solve(covariances, changes)
    best = int(np.argmin(weights @ changes + np.linalg.slogdet(covariances)[1]))
    wander = samples.var() * np.exp(-0.5 * (gaps / _LENGTHS[best]) ** 2) @ weights[best]
    return replace(frame, readings=frame.readings / (1 + wander / samples.mean()).clip(0.1))
