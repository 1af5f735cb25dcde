"""Acquisition, recording and processors, running side by side. Nothing here needs Qt."""

from .choices import Choices
from .controller import Controller
from .host import Host
from .player import Player
from .rack import Rack
from .readout import Readout
from .recorder import DiskTooSlowError, QueuedRecorder
from .stream import Stream
from .worker import Arrival, Result, Worker

__all__ = [
    "Arrival",
    "Choices",
    "Controller",
    "DiskTooSlowError",
    "Host",
    "Player",
    "QueuedRecorder",
    "Rack",
    "Readout",
    "Result",
    "Stream",
    "Worker",
]
