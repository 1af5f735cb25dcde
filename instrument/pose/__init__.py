"""Files, folders and simulated sequences for the pose processor. It loads numba."""

from .agreement import doubts, lost_joints
from .chequerboard import calibrate_cameras
from .clicks import joints_from_clicks
from .folder import PoseSequence, live_tracker, open_sequence
from .joints import read_joints, write_joints
from .overlay import save_overlay
from .rig import read_cameras, write_cameras
from .simulation import simulate

__all__ = [
    "PoseSequence",
    "calibrate_cameras",
    "doubts",
    "joints_from_clicks",
    "live_tracker",
    "lost_joints",
    "open_sequence",
    "read_cameras",
    "read_joints",
    "save_overlay",
    "simulate",
    "write_cameras",
    "write_joints",
]
