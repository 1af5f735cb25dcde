from . import patterns
from .bench import Bench, Video
from .core import (
    Bands,
    Findings,
    Flag,
    Frame,
    InputError,
    MuxcamError,
    Processor,
    Sensing,
    assessed,
    corrected,
    resampled,
)
from .files.importing import import_readings
from .files.recording import Recorder, Recording, record, repair
from .patterns.ideal import sense, sense_video
from .processors.operators import Problem
from .processors.reconstruction import Reconstruction, reconstruct

__version__: str
__all__ = [
    "Bands",
    "Bench",
    "Findings",
    "Flag",
    "Frame",
    "InputError",
    "MuxcamError",
    "Problem",
    "Processor",
    "Reconstruction",
    "Recorder",
    "Recording",
    "Sensing",
    "Video",
    "assessed",
    "corrected",
    "import_readings",
    "patterns",
    "reconstruct",
    "record",
    "repair",
    "resampled",
    "sense",
    "sense_video",
]
