"""Files, folders and simulated sequences for the pose processor. It loads numba."""

from .agreement import doubts
from .folder import PoseSequence, open_sequence
from .joints import read_joints, write_joints
from .overlay import save_overlay
from .rig import read_cameras, write_cameras
from .simulation import simulate

__all__ = [
    "PoseSequence",
    "doubts",
    "open_sequence",
    "read_cameras",
    "read_joints",
    "save_overlay",
    "simulate",
    "write_cameras",
    "write_joints",
]
