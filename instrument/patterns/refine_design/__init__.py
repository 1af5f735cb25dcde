"""ReFInE: patterns designed so that one linear step gives the integral image."""

from .design import Design
from .patches import sample_patches
from .published import READY_BLOCK, PublishedSolution, at_rank, ready_published, solve_published
from .whole_frame import whole_frame_design

__all__ = [
    "READY_BLOCK",
    "Design",
    "PublishedSolution",
    "at_rank",
    "ready_published",
    "sample_patches",
    "solve_published",
    "whole_frame_design",
]
