"""Whether triggers arrive, and whether every reading belongs to its pattern at full speed."""

from contextlib import closing
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ...calibration import Finding
from ...calibration.probe import Probe
from ...drivers import Flag, Placement, Playback, Playlist, Timing, TriggerError
from ..core import BoolArray, FloatArray, Pixels
from .light import Light

_SLOWDOWNS = (1, 1.25, 1.5, 2, 3, 5, 10, 30)
_DELAYS_S = 25e-6 * 2.0 ** np.arange(12)
_LONGEST_PERIOD_S = 1.0


def rows_playlist(probe: Probe, rows_on: ArrayLike) -> Playlist:
    """Binary patterns over the whole modulator. Each is a pair: whether the even rows are on, and the odd ones."""
    tiles = np.asarray(rows_on, bool)[..., None]
    return Playlist(len(tiles), tiles.__getitem__, Placement((2, 1), (0, 0), (probe.shape[0] // 2, probe.shape[1])), 1)


def check_cable(probe: Probe, light: Light) -> Finding:
    timing = probe.timing(1, light.exposure_s)
    try:
        _play(probe, light, np.ones(4, bool), replace(timing, period_s=timing.period_s + 0.02))
    except TriggerError as error:
        return Finding("Trigger cable", "no triggers arrive", "poor", str(error))
    return Finding("Trigger cable", "triggers arrive")


def check_rate(probe: Probe, light: Light) -> tuple[Finding, Timing | None]:
    """Plays a random run of all-on and all-off patterns, slower and slower until it is read back right."""
    fastest = probe.timing(1, light.exposure_s, _settling_s(probe, light))
    count = int(np.clip(1 / fastest.period_s, 24, 32 if light.on.size > 1 else 200))
    code = np.random.default_rng(0).permutation(count) % 2 == 0
    for slowdown in _SLOWDOWNS:
        timing = replace(fastest, period_s=slowdown * fastest.period_s)
        if slowdown > 1 and timing.period_s > _LONGEST_PERIOD_S:
            break
        shares, fault = _play(probe, light, code, timing)
        if fault or np.abs(shares - code).max() > 0.35:
            continue
        if slowdown == 1:
            return Finding("Trigger rate", f"in step at {1 / timing.period_s:.0f} per second"), timing
        advice = (
            f"The detector keeps up at {1 / timing.period_s:.0f} per second. In [detector], set fastest_hz = "
            f"{int(1 / timing.period_s)}, or for a meter, Avantes or Micro-Manager dead_time_s = "
            f"{timing.period_s - timing.delay_s - timing.exposure_s:.3g}."
        )
        return Finding("Trigger rate", f"too fast at {1 / fastest.period_s:.0f} per second", "poor", advice), timing
    advice = (
        "Readings do not match their patterns even when slow. Look for a loose or noisy trigger cable, a missing "
        "ground, a trigger of the wrong voltage, or a scene or lamp that is changing."
    )
    return Finding("Trigger rate", "out of step at every rate", "poor", advice), None


def _settling_s(probe: Probe, light: Light) -> float:
    """Twice the time that a photodiode's amplifier takes to reach nine tenths."""
    if probe.detector.limits.response == "integrates":
        return probe.delay_s
    for delay_s in _DELAYS_S:
        timing = probe.timing(1, 0.0, delay_s)
        shares, _ = _play(probe, light, np.ones(8, bool), replace(timing, period_s=3 * timing.period_s + 0.0013))
        if shares.max() > 0.9:
            return max(probe.delay_s, 2 * float(delay_s))
    return probe.delay_s


def _play(probe: Probe, light: Light, code: BoolArray, timing: Timing) -> tuple[FloatArray, Flag]:
    def reduce(frames: Pixels) -> tuple[FloatArray, BoolArray]:
        return light.share(frames)[:, None], np.zeros((len(frames), 1), bool)

    playlist = rows_playlist(probe, np.column_stack([code, code]))
    playback = Playback(probe.modulator, probe.detector, playlist, timing, reduce, verify=False)
    with closing(playback.passes(1)) as passes:
        result = next(passes)
    return result.values[:, 0], result.fault
