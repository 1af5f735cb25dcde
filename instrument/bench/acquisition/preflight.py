"""A look at the scene before a run: is there light, will it saturate, and is the rig where it was calibrated?"""

import numpy as np

from ....calibration import Calibration, CalibrationError
from ....calibration.exposure import FILL
from ....calibration.movement import MOVED_MIRRORS, measure_movement
from ....calibration.probe import Probe
from ....drivers import LightError, Placement, Playback, Playlist, Timing
from .plan import Plan

_MAINS_CYCLES_S = 0.02
# Over the noise of a reading of a mid-grey scene. Beyond this, pairs are worth their double time.
_FLICKER = 3.0
RIG_MOVED = (
    "This calibration does not fit the bench: the camera has moved, or its focus has changed. Calibrate again with "
    "muxcam calibrate."
)


def fitting_timing(probe: Probe, calibration: Calibration, placement: Placement, timing: Timing, bits: int) -> Timing:
    """`timing`, shortened if the scene is brighter than the detector can take."""
    on = Playlist(1, lambda _: np.full(placement.tile_shape, 255, np.uint8), placement, bits=1)
    used = np.ones(probe.detector.limits.shape, bool) if calibration.optics is None else calibration.optics.gain > 0
    offset = float(np.median(calibration.response.offset))
    while True:
        playback = Playback(probe.modulator, probe.detector, on, timing, verify=False, hooks=probe.hooks)
        fill = (playback.once().all_on_frame[used].max() - offset) / (probe.full_scale - offset)
        if fill < 0.93:
            return timing
        shorter = probe.timing(bits, timing.exposure_s * (0.5 if fill >= 1 else FILL / fill), timing.delay_s)
        if shorter.exposure_s == timing.exposure_s or not calibration.response.integrates:
            if fill < 1:
                return timing
            hint = " Binary patterns (`bits=1`) allow shorter exposures." if bits == 8 and probe.triggered else ""
            raise LightError(
                f"The scene saturates the detector at {timing.exposure_s * 1e3:g} ms. Dim the light.{hint}"
            )
        timing = shorter


def has_stray_flicker(probe: Probe, plan: Plan) -> bool:
    """Whether light that the mirrors do not control varies by much more than the noise, within a few mains cycles."""
    count = int(np.clip(_MAINS_CYCLES_S / plan.timing.period_s, 16, 400))
    values = plan.channels.bin(probe.uniform(False, plan.timing, count))[0]
    return bool(values.var(0).mean() > _FLICKER**2 * plan.noise)


def check_alignment(probe: Probe, calibration: Calibration, exposure_s: float) -> None:
    """Refuses a calibration of another rig, or of this one before it was knocked."""
    movement = measure_movement(probe.modulator, probe.detector, calibration, exposure_s, probe.hooks, probe.delay_s)
    if movement.exceeds(MOVED_MIRRORS):
        far = f"by {movement.shift_mirrors:.1f} mirrors" if np.isfinite(movement.shift_mirrors) else "far"
        raise CalibrationError(
            f"This calibration does not fit the bench: the picture of the mirrors has moved {far} on the camera. "
            "Calibrate again with muxcam calibrate."
        )
