"""The live view. Qt loads only when a window is opened."""

from .launch import show_bench, show_pose, show_recording

__all__ = ["show_bench", "show_pose", "show_recording"]
