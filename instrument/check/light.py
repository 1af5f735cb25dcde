"""Whether the detector sees the mirrors, and how brightly. This uses no triggers, so it works without their cable."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...calibration import Finding
from ...calibration.exposure import peak
from ...calibration.probe import NO_MODULATION, Probe
from ...drivers.receiving import checked_snap
from ..core import FloatArray, Pixels

LONGEST_LAG_S = 1.0
MOST_STALE_FRAMES = 8
_LONGEST_EXPOSURE_S = 1.0
_SATURATED, _AIM, _DIM = 0.97, 0.7, 0.05
# Of the dark noise. A counter never comes near its range, and need not.
_QUIET = 1000


@dataclass(frozen=True, eq=False)
class Light:
    exposure_s: float
    on: FloatArray
    """(height, width), with all mirrors on."""
    off: FloatArray
    noise: float
    """Of one pixel, with all mirrors off."""

    @property
    def share_noise(self) -> float:
        return self.noise / float(np.sqrt(self.on.size) * (self.on.mean() - self.off.mean()))

    def share(self, frames: Pixels) -> FloatArray:
        """(k,): 0 for a frame with all mirrors off, and 1 for one with all on."""
        low, high = self.off.mean(), self.on.mean()
        return np.asarray((frames.mean((1, 2)) - low) / (high - low))


def show_all(probe: Probe, on: bool) -> None:
    probe.modulator.show(np.full(probe.shape, 255 * on, np.uint8))


def measure_light(probe: Probe, exposure_s: float | None) -> Light:
    """At `exposure_s`, or else at the one that suits the scene best."""
    limits = probe.detector.limits
    adjustable = limits.response == "integrates" and exposure_s is None
    # Calibration shows a camera greys, so it must not saturate in the time that they take.
    bits = 8 if adjustable else 1
    exposure_s = probe.timing(bits, exposure_s or (5e-3 if adjustable else 2e-4)).exposure_s
    _hold(probe, on=True)
    on = _fresh(probe, exposure_s)
    for _ in range(6 * adjustable):
        fill = peak(np.median(on, 0)) / limits.full_scale
        wanted_s = exposure_s * (0.2 if fill >= _SATURATED else _AIM / max(fill, 0.02))
        wanted_s = probe.timing(bits, min(wanted_s, _LONGEST_EXPOSURE_S)).exposure_s
        if 0.4 < fill < 0.85 or wanted_s == exposure_s:
            break
        exposure_s = wanted_s
        on = _fresh(probe, exposure_s)
    _hold(probe, on=False)
    off = _fresh(probe, exposure_s)
    return Light(exposure_s, np.median(on, 0), np.median(off, 0), float(np.median(off.std(0, ddof=1))))


def held_share(probe: Probe, light: Light) -> float:
    """What all mirrors on give now, against `light`. They are left off."""
    _hold(probe, on=True)
    share = float(np.median(light.share(_fresh(probe, light.exposure_s))))
    _hold(probe, on=False)
    return share


def check_light(probe: Probe, light: Light) -> Iterator[Finding]:
    full_scale, integrates = probe.full_scale, probe.detector.limits.response == "integrates"
    at = f" at {light.exposure_s * 1e3:.3g} ms" if integrates else ""
    signal, faint = (
        peak(light.on - light.off),
        6 * light.noise + 1e-9 * full_scale + 2 * float(np.all(light.on % 1 == 0)),
    )
    level = f"{signal / full_scale:.0%} of the detector's range{at}"
    if peak(light.on) >= _SATURATED * full_scale:
        advice = "Dim the lamp or close the aperture, or lower the detector's gain or its fixed exposure."
        yield Finding("Light", f"saturated{at}", "poor", advice)
    elif np.mean(light.off - light.on) > faint:
        advice = (
            "The reading falls when the mirrors turn on. Move the detector to the DMD's other beam, or set "
            "inverted = true in [detector] if its amplifier gives a negative voltage."
        )
        yield Finding("Light", "reversed", "poor", advice)
    elif signal < faint:
        yield Finding("Light", f"dark{at}", "poor", NO_MODULATION)
    elif signal < min(_DIM * full_scale, _QUIET * light.noise or np.inf):
        yield Finding("Light", level, "fair", "Pictures will be noisy. Add light, or raise the gain or the exposure.")
    else:
        yield Finding("Light", level)
    if light.off.size > 1 and light.noise and (clipped := np.mean(light.off == 0)) > 0.2:
        advice = "Dark parts of a scene will read too low. Raise the camera's black level."
        yield Finding("Black level", f"{clipped:.0%} of dark pixels read 0", "fair", advice)


def _hold(probe: Probe, on: bool) -> None:
    show_all(probe, on)
    # How far a display lags is not known yet.
    time.sleep(probe.delay_s + LONGEST_LAG_S * (not probe.modulator.limits.triggered))


def _fresh(probe: Probe, exposure_s: float) -> FloatArray:
    limits = probe.detector.limits
    for _ in range(0 if limits.triggered else MOST_STALE_FRAMES):
        probe.detector.snap(exposure_s)
    count = 9 if limits.shape == (1, 1) else 3
    return np.array([checked_snap(probe.detector, exposure_s) for _ in range(count)], np.float32)
