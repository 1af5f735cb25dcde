"""Pose tracking of a folder, for a host. It loads numba."""

import weakref
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..core import Processor
from ..pose import open_sequence
from ..processors.pose import PoseResult


class PoseFollower(Processor[int, PoseResult]):
    """Takes the frames' numbers, in order, and reads them for itself."""

    def __init__(self, folder: Path, options: Mapping[str, Any]) -> None:
        sequence = open_sequence(folder, **options)
        weakref.finalize(self, sequence.close)
        self._results = sequence.track()

    def process(self, frame: int) -> PoseResult:
        return next(self._results)
