"""Bench physics behind the device interfaces, and the scenes that it looks at."""

from .pictures import SceneError
from .rig import Rig
from .scenes import Scene, open_scene
from .settings import PRESETS, SimulatorSettings

__all__ = ["PRESETS", "Rig", "Scene", "SceneError", "SimulatorSettings", "open_scene"]
