"""How mirrors reach the detector, measured through the device interfaces alone."""

from .errors import CalibrationError
from .model import Calibration
from .probe import Ask
from .procedure import PoorCalibrationError, calibrate
from .verdict import Finding, assess, verdict

__all__ = [
    "Ask",
    "Calibration",
    "CalibrationError",
    "Finding",
    "PoorCalibrationError",
    "assess",
    "calibrate",
    "verdict",
]
