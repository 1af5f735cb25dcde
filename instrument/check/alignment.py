"""Whether a calibration still describes the bench."""

import math
from collections.abc import Iterator

from ...calibration import Calibration, CalibrationError, Finding
from ...calibration.model import Devices
from ...calibration.movement import MOVED_MIRRORS, measure_movement
from ...calibration.probe import Probe

_NUDGED = 0.3  # mirrors
_DEFOCUSED = 0.8
_AGAIN = "Calibrate again with muxcam calibrate."


def check_fit(probe: Probe, calibration: Calibration) -> Finding:
    try:
        calibration.check_devices(Devices.of(probe.modulator, probe.detector))
    except CalibrationError as error:
        return Finding("Calibration", "for other devices", "poor", str(error))
    return Finding("Calibration", "for these devices")


def check_alignment(probe: Probe, calibration: Calibration, exposure_s: float) -> Iterator[Finding]:
    movement = measure_movement(probe.modulator, probe.detector, calibration, exposure_s, probe.hooks, probe.delay_s)
    shift = f"{movement.shift_mirrors:.2f} ± {movement.error_mirrors:.2f} mirrors"
    if math.isinf(movement.shift_mirrors):
        yield Finding("Alignment", "the rig has moved far", "poor", _AGAIN)
    elif movement.exceeds(_NUDGED):
        yield Finding(
            "Alignment", f"the rig has moved by {shift}", "poor" if movement.exceeds(MOVED_MIRRORS) else "fair", _AGAIN
        )
    elif movement.error_mirrors > _NUDGED:
        yield Finding("Alignment", "cannot be told", "fair", "Too little of the field is lit. Use a white card.")
    else:
        yield Finding("Alignment", f"not moved ({shift})")
    if 0 < movement.contrast < _DEFOCUSED:
        yield Finding("Focus", f"fine patterns have {movement.contrast:.0%} of their old contrast", "fair", _AGAIN)
