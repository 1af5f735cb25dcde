"""Calibrates any bench through its device interfaces alone."""

from ..drivers import Detector, Hooks, Modulator
from .beam import Field
from .camera import calibrate_camera
from .errors import CalibrationError
from .model import Calibration
from .photodiode import calibrate_photodiode
from .probe import Ask, Probe
from .verdict import assess


class PoorCalibrationError(CalibrationError):
    """The calibration failed its own check. It is kept here so that its report can show why."""

    def __init__(self, message: str, calibration: Calibration) -> None:
        super().__init__(message)
        self.calibration = calibration


def calibrate(
    modulator: Modulator,
    detector: Detector,
    ask: Ask,
    hooks: Hooks | None = None,
    delay_s: float = 0.0,
    field: Field | None = None,
) -> Calibration:
    """`delay_s` is a wait between showing a pattern and exposing, for a display that lags.

    `field` is where a photodiode's scene falls, if that is not to be found from the light.
    """
    probe = Probe(modulator, detector, hooks or Hooks(), delay_s)
    height, width = detector.limits.shape
    if detector.limits.is_camera and min(height, width) < 12:
        raise CalibrationError(
            f"A {height}x{width} detector is too small to map. Use at least 12x12 pixels, sum them into one "
            "reading, or name them as bands."
        )
    calibration = calibrate_camera(probe, ask) if detector.limits.is_camera else calibrate_photodiode(probe, ask, field)
    for finding in assess(calibration):
        if finding.grade == "poor":
            message = f"Calibration failed its own check. {finding.name}: {finding.value}. {finding.advice}"
            raise PoorCalibrationError(message, calibration)
    return calibration
