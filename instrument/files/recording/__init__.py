"""Recordings: one self-contained HDF5 file, written as frames arrive."""

from .layout import FORMAT_VERSION, Raw, Setup
from .reader import Recording
from .repair import Repair, repair
from .sampling import Sampling
from .segment import Segment
from .writer import Recorder, record

__all__ = [
    "FORMAT_VERSION",
    "Raw",
    "Recorder",
    "Recording",
    "Repair",
    "Sampling",
    "Segment",
    "Setup",
    "record",
    "repair",
]
