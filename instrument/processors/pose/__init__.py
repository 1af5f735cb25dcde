"""3-D human pose from several cameras, by the compressive annealed particle filter of Lu et al. It loads numba."""

from .annealing import AnnealedFilter, Settings, Space
from .cameras import Camera
from .skeleton import BONES, JOINTS, LIMBS
from .tracker import Likelihood, PoseResult, PoseTracker

__all__ = [
    "BONES",
    "JOINTS",
    "LIMBS",
    "AnnealedFilter",
    "Camera",
    "Likelihood",
    "PoseResult",
    "PoseTracker",
    "Settings",
    "Space",
]
