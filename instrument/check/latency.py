"""On a bench with no trigger: how long an image takes to reach the detector, and whether the bench waits that long."""

import math
import time

from ...calibration import Finding
from ...calibration.probe import Probe
from ...drivers import Timing
from ...drivers.receiving import checked_snap
from .light import LONGEST_LAG_S, MOST_STALE_FRAMES, Light, show_all

# From all off, as the light check leaves the mirrors, and back again.
_STEPS = (True, False, True, False)
# All on is only as steady as the lamp, so it is the step to all off that is judged closely.
_SETTLED = {True: 0.3, False: 0.05}


def check_latency(probe: Probe, light: Light) -> tuple[Finding, Timing | None]:
    modulator, timing = probe.modulator, probe.timing(1, light.exposure_s)
    own_wait_s, modulator.latency_s = modulator.latency_s, 0.0
    wait_s = own_wait_s + probe.delay_s
    try:
        latency_s = max(_step(probe, light, on, 0.0)[0] for on in _STEPS)
        if not latency_s or not any(_step(probe, light, on, wait_s)[1] for on in _STEPS * 2):
            measured = f"{latency_s * 1e3:.0f} ms" if latency_s else "none seen"
            return Finding("Latency", f"{measured}, and the bench waits {wait_s * 1e3:.0f} ms"), timing
        # No wait cures a camera that hands out frames from a queue.
        stale = max(_step(probe, light, on, min(2 * latency_s, LONGEST_LAG_S) + 0.1)[1] for on in _STEPS[:2])
    finally:
        modulator.latency_s = own_wait_s
    if math.isinf(latency_s):
        advice = "Keep the scene still and the lamp steady, and turn off the camera's automatic exposure and gain."
        return Finding("Latency", "the readings do not settle", "poor", advice), None
    if stale:
        advice = f"Raise stale_frames in [detector] by {stale}, or make your own snap() discard that many frames."
        return Finding("Latency", f"the camera is {stale} frames behind", "poor", advice), None
    key = "latency_s in [modulator]" if own_wait_s else "delay_s in [acquisition]"
    advice = f"Readings would belong to the pattern before. Set {key} to {1.5 * latency_s + 0.01:.2f}."
    return Finding(
        "Latency", f"{latency_s * 1e3:.0f} ms, but the bench waits {wait_s * 1e3:.0f} ms", "poor", advice
    ), None


def _step(probe: Probe, light: Light, on: bool, wait_s: float) -> tuple[float, int]:
    """Turns all mirrors over. Returns when the first frame that shows it began, and how many frames came before."""
    show_all(probe, on)
    shown_s, early = time.perf_counter(), 0
    time.sleep(wait_s)
    while (elapsed_s := time.perf_counter() - shown_s) < wait_s + 2 * LONGEST_LAG_S or early <= MOST_STALE_FRAMES:
        if (
            abs(light.share(checked_snap(probe.detector, light.exposure_s)[None])[0] - on)
            < _SETTLED[on] + 4 * light.share_noise
        ):
            return (elapsed_s if early else 0.0), early
        early += 1
    return math.inf, early
