"""A rolling shutter for the simulated camera."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any
from unittest.mock import patch

import numpy as np

from ...drivers import Timing
from ...drivers.arrays import Pixels
from ..dmd import Run
from ..rig import Rig

_BANDS = 12


@contextmanager
def rolling_shutter(rig: Rig, readout_s: float) -> Iterator[None]:
    """The rows start their exposures in turn over `readout_s`, and the camera is busy until the last has ended."""
    camera = rig.detector
    all_at_once: Callable[..., Pixels] = camera._expose

    def in_turn(run: Run | None, *arguments: Any) -> Pixels:
        *which, timing = arguments
        delays_s = timing.delay_s + np.linspace(0, readout_s, _BANDS)
        windows = [Timing(timing.exposure_s, timing.exposure_s + delay_s, delay_s) for delay_s in delays_s]
        # While every row sees the same light, one exposure serves for all.
        if run is None or np.ptp([rig.modulator.on_share(run, window) for window in windows], 0).max() < 0.01:
            return all_at_once(run, *arguments)
        whole = [np.array_split(all_at_once(run, *which, window), _BANDS, 1) for window in windows]
        return np.concatenate([bands[number] for number, bands in enumerate(whole)], 1)

    limits = replace(camera.limits, gap_s=max(camera.limits.gap_s, readout_s))
    with patch.object(camera, "limits", limits), patch.object(camera, "_expose", in_turn):
        yield
