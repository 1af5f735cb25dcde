"""A photodiode on a microcontroller that runs the sketch in muxcam_photodiode/."""

from pathlib import Path

from .driver import SerialPhotodiode

SKETCH = Path(__file__).parent / "muxcam_photodiode" / "muxcam_photodiode.ino"

__all__ = ["SKETCH", "SerialPhotodiode"]
