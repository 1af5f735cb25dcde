"""The error of this package."""

from ..drivers import BenchError


class CalibrationError(BenchError):
    """Calibration failed, or a calibration does not fit the bench. The message names the cause and the remedy."""
