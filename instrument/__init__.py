"""The instrument: benches, patterns, acquisition, recordings and processors."""

from . import patterns
from .bench import Bench
from .errors import InputError
from .frame import Flag, Frame
from .ideal import sense, sense_video
from .importing import import_readings
from .processors import Processor
from .processors.reconstruction import Reconstruction, reconstruct
from .recording import Recorder, Recording, record, repair
from .sensing import Sensing

__all__ = [
    "Bench",
    "Flag",
    "Frame",
    "InputError",
    "Processor",
    "Reconstruction",
    "Recorder",
    "Recording",
    "Sensing",
    "import_readings",
    "patterns",
    "reconstruct",
    "record",
    "repair",
    "sense",
    "sense_video",
]
