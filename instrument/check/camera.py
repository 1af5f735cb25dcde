"""Faults of cameras that their drivers cannot ask about, and only the light shows."""

from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Protocol, runtime_checkable

import numpy as np

from ...calibration import Finding
from ...calibration.exposure import peak
from ...calibration.probe import Probe
from ...drivers import Playback
from .light import Light, held_share
from .triggers import rows_playlist

_READOUTS_S = 1e-3 * 1.5 ** np.arange(14)
_BANDS = 8
# Of the light. Mains flicker also differs from row to row, and a real shortfall is far larger.
_UNEVEN = 0.1


@runtime_checkable
class FixedExposure(Protocol):
    """A camera whose exposure is set in the bench file, in units of its own."""

    def another_exposure(self) -> AbstractContextManager[bool]: ...


def check_fixed_exposure(probe: Probe, light: Light, camera: FixedExposure) -> Finding:
    with camera.another_exposure() as changed:
        if not changed:
            advice = "Fix its exposure and gain with the maker's own program, before calibrating."
            return Finding("Exposure", "cannot be set from here", "fair", advice)
        share = held_share(probe, light)
    if abs(share - 1) > 0.15:
        return Finding("Exposure", "the light follows the setting")
    advice = "The camera may be choosing its own. Try another backend, or another exposure, in [detector]."
    return Finding("Exposure", "the camera ignores the setting", "poor", advice)


def check_shutter(probe: Probe, light: Light) -> Finding:
    """Whether every row sees the whole of a pattern that darkness follows."""
    known_s = probe.detector.limits.rolling_s
    if _rows_agree(probe, light, known_s):
        return Finding("Shutter", f"rolling, over {known_s * 1e3:.3g} ms" if known_s else "all rows see each pattern")
    room_s = probe.range_s(1)[1] + known_s - light.exposure_s
    enough_s = next((s for s in _READOUTS_S if known_s < s < room_s and _rows_agree(probe, light, s)), None)
    advice = "Some rows are exposed after their pattern has gone. " + (
        # The last rows may still have been a little short.
        f"Set readout_s = {1.2 * enough_s + 2 * _UNEVEN * light.exposure_s:.2g} in [detector]."
        if enough_s
        else "Use a camera with a global shutter, or fewer of its rows."
    )
    return Finding("Shutter", "rolling, and the patterns do not wait for it", "poor", advice)


def _rows_agree(probe: Probe, light: Light, rolling_s: float) -> bool:
    timing = probe.timing(1, light.exposure_s)
    timing = replace(timing, period_s=2 * (timing.period_s + rolling_s), rolling_s=rolling_s)
    # One at a time, because how fast the camera can go is not known yet.
    flash = Playback(probe.modulator, probe.detector, rows_playlist(probe, [[1, 1]]), timing, verify=False)
    frames = np.array([probe.frames(flash.once().values)[0] for _ in range(3)])
    signal = light.on - light.off
    lit = signal > 0.3 * peak(signal)
    bands = [rows for rows in np.array_split(np.flatnonzero(lit.any(1)), _BANDS) if len(rows)]
    seen, whole, variance = (
        np.array([image[rows][lit[rows]].sum() for rows in bands])
        for image in (frames.mean(0) - light.off, signal, frames.var(0, ddof=1))
    )
    shares, noise = seen / whole, 4 * np.sqrt(variance) / whole
    return bool(np.min(shares + noise) > max(0.5, (1 - _UNEVEN) * np.max(shares - noise)))
