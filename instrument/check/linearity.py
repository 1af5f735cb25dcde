"""Whether half the light gives half the reading."""

import numpy as np

from ...calibration import Finding
from ...calibration.exposure import peak
from ...calibration.probe import Probe
from ...calibration.verdict import linearity_limits
from ...drivers import Timing
from ..core import BoolArray, FloatArray
from .light import Light
from .triggers import rows_playlist

# All off, the even rows, the odd rows, and all on. The two halves add up to the whole on any scene.
_ROWS = np.array([[0, 0], [1, 0], [0, 1], [1, 1]])


def check_linearity(probe: Probe, light: Light, timing: Timing) -> Finding:
    camera = light.on.size > 1
    signal = light.on - light.off
    bright = (signal >= 0.3 * peak(signal)) & (light.on < 0.9 * probe.full_scale) | (not camera)
    repeats = 3 if camera else 16
    off, even, odd, on = _levels(probe, bright, _ROWS, repeats, timing)
    errors = [_departure((even + odd) / 2 - off, on - off, 0.5)]
    shorter = probe.timing(1, timing.exposure_s / 2, timing.delay_s, timing.period_s)
    if probe.detector.limits.response == "integrates" and shorter.exposure_s < 0.75 * timing.exposure_s:
        # A camera that resolves single rows sees only on and off in the stripes, so the exposure is halved as well.
        brief_off, brief_on = _levels(probe, bright, _ROWS[[0, 3]], repeats, shorter)
        # A lab's own class may ignore the exposure.
        if probe.detector.limits.triggered or np.mean(brief_on - brief_off) < 0.9 * np.mean(on - off):
            errors.append(_departure(brief_on - brief_off, on - off, shorter.exposure_s / timing.exposure_s))
    error = max(errors)
    good, fair = linearity_limits(camera)
    if error <= good:
        return Finding("Linearity", f"within {good:.0%}")
    advice = (
        "Turn off the camera's gamma, automatic exposure and automatic gain."
        if camera
        else "The amplifier may be clipping. Lower its gain or dim the lamp, and set clips_v in [detector]."
    )
    return Finding("Linearity", f"non-linear by {error:.1%} at half light", "fair" if error <= fair else "poor", advice)


def _levels(probe: Probe, where: BoolArray, rows: FloatArray, repeats: int, timing: Timing) -> FloatArray:
    """(patterns, repeats). They are shown in a random order, so that flicker cannot keep time with them."""
    order = np.random.default_rng(0).permutation(len(rows) * repeats)
    result = probe.measure(rows_playlist(probe, rows[order // repeats]), timing)
    return np.asarray(result.patterns[:, where.ravel()].mean(1)[np.argsort(order)].reshape(len(rows), repeats))


def _departure(part: FloatArray, whole: FloatArray, expected: float) -> float:
    """Of their ratio from what is expected, beyond what noise and an unsteady lamp explain."""
    uncertainty = np.sqrt((part.var(ddof=1) + expected**2 * whole.var(ddof=1)) / len(part))
    return float(max(0.0, abs(part.mean() - expected * whole.mean()) - 3 * uncertainty) / whole.mean())
