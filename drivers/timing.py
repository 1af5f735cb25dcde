"""The timing that a pair of devices can do, and the checks that each makes of it."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from .arrays import IntArray
from .errors import SettingsError
from .interfaces import Depth, DetectorLimits, ModulatorLimits, Timing
from .playlist import Playlist

_ROUNDING = 1e-9
_AFTER_READOUT_S = 100e-6
_VIDEO_PLANES = 24


def is_triggered(modulator: ModulatorLimits, detector: DetectorLimits) -> bool:
    return modulator.triggered and detector.triggered


def is_uploaded(modulator: ModulatorLimits, detector: DetectorLimits) -> bool:
    """Whether patterns go to the modulator's memory a list at a time, and not one by one."""
    return is_triggered(modulator, detector) or modulator.holds_from_memory


def with_rolling_shutter(limits: DetectorLimits, readout_s: float) -> DetectorLimits:
    """Of a camera whose rows start in turn over `readout_s`. It takes no trigger until the last row has been read."""
    return replace(limits, rolling_s=readout_s, gap_s=max(limits.gap_s, readout_s + _AFTER_READOUT_S * bool(readout_s)))


def rolling_s(modulator: ModulatorLimits, detector: DetectorLimits) -> float:
    """How much longer each pattern must stay for a rolling shutter. One that is held stays long enough anyway."""
    return detector.rolling_s if is_triggered(modulator, detector) else 0.0


def takes_greys(modulator: ModulatorLimits, detector: DetectorLimits) -> bool:
    """A grey is a run of bit planes, and each row of a rolling shutter would see a different part of that run."""
    return 8 in modulator.depths and not rolling_s(modulator, detector)


def video_layout(frame_s: float, bits: int, period_s: float) -> tuple[int, int]:
    """Patterns in each picture, and video frames for each picture, for the shortest period not below `period_s`."""
    if period_s > frame_s + _ROUNDING:
        return 1, math.ceil((period_s - _ROUNDING) / frame_s)
    return min(_VIDEO_PLANES // bits, int((frame_s + _ROUNDING) / period_s)), 1


def on_video_frames(modulator: ModulatorLimits, bits: int, timing: Timing) -> Timing:
    """With the period that it really gets. Only a modulator that takes video changes it."""
    if not modulator.frame_s:
        return timing
    patterns, frames = video_layout(modulator.frame_s, bits, timing.period_s)
    return replace(timing, period_s=modulator.frame_s * frames / patterns)


def exposure_range_s(
    modulator: ModulatorLimits, detector: DetectorLimits, bits: int, delay_s: float = 0.0
) -> tuple[float, float]:
    """The shortest and longest exposure that both devices allow, for patterns of this many bits."""
    if bits not in modulator.depths:
        raise SettingsError(f"This modulator cannot show {bits}-bit patterns.")
    shortest = max(modulator.depths[bits].shortest_s - delay_s, detector.shortest_s)
    if not is_triggered(modulator, detector):
        return shortest, detector.longest_s
    if (longest := modulator.longest_s - delay_s - detector.rolling_s) < shortest:
        raise SettingsError(
            f"This modulator shows a pattern for {modulator.longest_s * 1e3:.3g} ms at most. That leaves no time to "
            f"expose after a delay of {delay_s * 1e3:.3g} ms and a rolling shutter's {detector.rolling_s * 1e3:.3g} ms."
        )
    return shortest, min(longest, detector.longest_s)


def fastest_timing(
    modulator: ModulatorLimits, detector: DetectorLimits, bits: int, exposure_s: float, delay_s: float = 0.0
) -> Timing:
    """The shortest period that both devices allow for this exposure, or for the closest to it that they offer."""
    shortest, longest = exposure_range_s(modulator, detector, bits, delay_s)
    if not shortest - _ROUNDING <= exposure_s <= longest:
        raise SettingsError(
            f"With {bits}-bit patterns these devices take exposures from {shortest * 1e3:g} to {longest * 1e3:g} ms, "
            f"not {exposure_s * 1e3:g} ms."
        )
    depth = modulator.depths[bits]
    if detector.exposures_s:
        exposure_s = next(offered for offered in detector.exposures_s if offered >= exposure_s - _ROUNDING)
    elif depth.cycle_s and not is_triggered(modulator, detector):
        exposure_s = max(1, int((exposure_s + _ROUNDING) / depth.cycle_s)) * depth.cycle_s
    longer_s = rolling_s(modulator, detector)
    period_s = delay_s + exposure_s + max(longer_s + max(modulator.gap_s, depth.gap_s), detector.gap_s)
    timing = Timing(exposure_s, max(period_s, detector.shortest_period_s), delay_s, longer_s)
    return on_video_frames(modulator, bits, timing) if is_triggered(modulator, detector) else timing


def check_store(limits: ModulatorLimits, playlist: Playlist) -> Depth:
    """For `Modulator.store`. Returns the limits at the list's depth."""
    playlist.placement.check_fits(limits.shape)
    depth = limits.depths.get(playlist.bits)
    if depth is None or not 0 < len(playlist) <= depth.capacity:
        most = depth.capacity if depth else 0
        raise SettingsError(f"One upload holds {most} {playlist.bits}-bit patterns, and this has {len(playlist)}.")
    return depth


def check_load(limits: ModulatorLimits, playlist: Playlist, timing: Timing) -> None:
    """For `Modulator.load`."""
    depth = check_store(limits, playlist)
    if not depth.shortest_s - _ROUNDING <= timing.show_s <= limits.longest_s + _ROUNDING:
        raise SettingsError(
            f"This modulator shows {playlist.bits}-bit patterns for {depth.shortest_s * 1e3:g} to "
            f"{limits.longest_s * 1e3:g} ms, not {timing.show_s * 1e3:g} ms."
        )
    period_s = on_video_frames(limits, playlist.bits, timing).period_s
    if period_s - timing.show_s < (gap_s := max(limits.gap_s, depth.gap_s)) - _ROUNDING:
        raise SettingsError(f"This modulator needs {gap_s * 1e3:g} ms of darkness between patterns.")


def check_exposure(limits: DetectorLimits, exposure_s: float) -> None:
    """For `Detector.arm` and `Detector.snap`."""
    if not limits.shortest_s - _ROUNDING <= exposure_s <= limits.longest_s + _ROUNDING:
        raise SettingsError(
            f"This detector takes exposures from {limits.shortest_s * 1e3:g} to {limits.longest_s * 1e3:g} ms, "
            f"not {exposure_s * 1e3:g} ms."
        )
    if limits.exposures_s and all(abs(offered - exposure_s) > _ROUNDING for offered in limits.exposures_s):
        offers = ", ".join(f"{offered * 1e3:g}" for offered in limits.exposures_s)
        raise SettingsError(f"This detector takes exposures of {offers} ms only, not {exposure_s * 1e3:g} ms.")


def whole_us(seconds: float) -> int:
    """Rounded up, so that a pattern never ends before its exposure, nor a trigger comes before it can be taken."""
    return math.ceil((seconds - _ROUNDING) * 1e6)


def unwrapped(stamps: ArrayLike, last: int) -> IntArray:
    """Of a 32-bit clock that comes round, as they follow the unwrapped stamp `last`."""
    return np.asarray(last + np.cumsum(np.diff(stamps, prepend=last) % 2**32))
