"""Bench physics behind the device interfaces."""

from ..drivers.errors import SceneError
from .rig import Rig
from .settings import PRESETS, SimulatorSettings

__all__ = ["PRESETS", "Rig", "SceneError", "SimulatorSettings"]
