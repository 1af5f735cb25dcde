"""The dark level against exposure, and the exposure that fills the detector's range."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from ..drivers import LightError
from ..drivers.arrays import FloatArray
from .probe import Probe

FILL = 0.8
"""Of full scale, for the brightest part of the white card. The rest is room for flicker and noise."""
_LONGEST_S = 2.0
_MOST_TRIES = 9
# Noise, as a share of white.
_ENOUGH = 3e-3


@dataclass(frozen=True, eq=False)
class Dark:
    exposures_s: tuple[float, float]
    levels: FloatArray
    """(2, height, width), at those exposures."""
    pixel_variances: FloatArray
    """(2, height, width)"""
    step: float
    """The smallest difference between two readings of the first pixel."""

    @cached_property
    def variances(self) -> tuple[float, float]:
        """Of a typical pixel."""
        return trimmed_mean(self.pixel_variances[0]), trimmed_mean(self.pixel_variances[1])

    def of_band(self, place: int) -> "Dark":
        band = np.s_[..., place, None]
        return replace(self, levels=self.levels[band], pixel_variances=self.pixel_variances[band])

    @property
    def rate(self) -> FloatArray:
        return np.asarray((self.levels[1] - self.levels[0]) / np.float32(np.diff(self.exposures_s)[0] or np.inf))

    @property
    def offset(self) -> FloatArray:
        return np.asarray(self.levels[0] - self.rate * np.float32(self.exposures_s[0]))


def measure_dark(probe: Probe, exposure_s: float, count: int) -> Dark:
    """At `exposure_s` and one other, with `count` readings of each."""
    taken = []
    seen: list[float] = []
    for _ in range(_MOST_TRIES):
        timing = probe.timing(1, exposure_s)
        frames = probe.uniform(False, timing, count)
        fill = float(np.median(frames)) / probe.full_scale
        if fill < 0.9:
            seen.extend(frames[:, 0, 0])
            taken.append((timing.exposure_s, frames.mean(0), frames.var(0, ddof=1)))
        if len(taken) == 2:
            times, levels, variances = zip(*sorted(taken, key=lambda entry: entry[0]), strict=True)
            steps = np.diff(np.unique(seen))
            return Dark(times, np.stack(levels), np.stack(variances), float(steps.min()) if steps.size else 0.0)
        # An infrared sensor's dark current can fill it by itself.
        exposure_s = timing.exposure_s * (5 if fill < 0.15 and taken else 0.2)
    raise LightError("The detector is saturated in the dark. Check that the light is blocked, and lower its gain.")


def trimmed_mean(variances: FloatArray) -> float:
    """Of single pixels' variances, without the few that hot pixels make huge."""
    return float(np.minimum(variances, 4 * np.quantile(variances, 0.99)).mean())


def peak(frame: FloatArray) -> float:
    """The brightest level, ignoring lone hot pixels."""
    return float(cv2.medianBlur(frame.astype(np.float32), 3).max() if min(frame.shape) >= 8 else frame.max())


def choose_exposure(probe: Probe, dark: Dark, start_s: float) -> tuple[float, bool]:
    """The exposure for the white card, and whether readings grow with it."""
    limits = probe.detector.limits
    shortest_s, longest_s = probe.range_s(8 if limits.response == "integrates" else 1)
    longest_s = max(shortest_s, min(longest_s, _LONGEST_S))
    exposure_s = float(np.clip(start_s, shortest_s, longest_s))
    offset = float(np.median(dark.offset))
    room, faint = limits.full_scale - offset, 10 * np.sqrt(dark.variances[0])
    # A lab's own class does not say whether it integrates, so that takes two exposures to find out.
    known = limits.triggered
    earlier: tuple[float, float] | None = None
    for _ in range(_MOST_TRIES):
        timing = probe.timing(1, exposure_s)
        exposure_s, signal = timing.exposure_s, peak(probe.uniform(True, timing)[0]) - offset
        saturated = signal > 0.97 * room
        if limits.response != "integrates" and not saturated:
            return exposure_s, False
        if saturated and (exposure_s <= shortest_s or limits.response != "integrates"):
            break
        if not saturated and signal > faint:
            if earlier and not known and abs(np.log(exposure_s / earlier[0])) > 0.5:
                if abs(np.log(signal / earlier[1])) < 0.3 * abs(np.log(exposure_s / earlier[0])):
                    return earlier[0], False
                known = True
            earlier = earlier or (exposure_s, signal)
        factor = 0.2 if saturated else FILL * room / max(signal, 0.02 * room)
        wanted_s = float(np.clip(exposure_s * factor, shortest_s, longest_s))
        if not saturated and (known or not earlier) and 0.5 < wanted_s / exposure_s < 2.5:
            if wanted_s == longest_s and signal <= faint + 2 * dark.step:
                raise LightError(
                    f"The bench is dark: with all mirrors on, {longest_s:g} s gives {max(signal, 0) / room:.1%} of the "
                    "detector's range. Check that the lamp is on, the lens cap off and the white card in place."
                )
            if wanted_s == longest_s and not limits.is_camera and signal < 0.1 * room:
                # A counter's range is out of reach, so its own noise says how long is enough.
                noise = float(probe.uniform(True, timing, 6).std(ddof=1)) / signal
                return float(np.clip(exposure_s * (noise / _ENOUGH) ** 2, min(start_s, exposure_s), exposure_s)), True
            return wanted_s, True
        if not known and earlier and abs(np.log(wanted_s / earlier[0])) <= 0.5:
            wanted_s = max(shortest_s, earlier[0] / 2)
            known = wanted_s > earlier[0] / 1.7
        exposure_s = wanted_s
    raise LightError(
        f"The detector is saturated, even at {exposure_s * 1e3:g} ms. Dim the lamp, stop down or lower the gain."
    )
