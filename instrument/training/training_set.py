"""The pictures that a run learns from."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..core import FloatArray, InputError, check_limit
from ..files.scenes import SceneSource, open_scene, scenes_in

MAX_TRAINING_PIXELS = 2**28
_HELD_OUT_EVERY = 20
_SHORTEST_CLIP = 8


@dataclass(frozen=True)
class TrainingSet:
    training: list[FloatArray]
    held_out: list[FloatArray]
    """Every twentieth picture, which only measures progress. A lone picture has to serve for both."""
    clips: list[list[FloatArray]]
    """The same pictures again, for each source that is one file with many frames."""

    @classmethod
    def read(cls, sources: Sequence[SceneSource]) -> "TrainingSet":
        """Grey, and scaled together so that the brightest pixel is 1."""
        sources = [each for source in sources for each in scenes_in(source)]
        scenes = [open_scene(source) for source in sources]
        # Judged from the first pictures, so that a long video is refused before it is read.
        _check_size(sum(len(scene) * scene.read(0).size for scene in scenes) // 2)
        pictures, total = [], 0
        for scene in scenes:
            for picture in scene:
                _check_size(total := total + picture.size)
                pictures.append(picture)
        if not any(np.ptp(picture) > 0 and picture.max() > 0 for picture in pictures):
            raise InputError("The pictures are all blank, so there is nothing to learn from. Give typical scenes.")
        peak = max(picture.max() for picture in pictures)
        for place, picture in enumerate(pictures):
            pictures[place] = picture / peak
        training = [picture for place, picture in enumerate(pictures) if place % _HELD_OUT_EVERY]
        ends = np.cumsum(list(map(len, scenes)))
        clips = [
            pictures[end - len(scene) : end]
            for source, scene, end in zip(sources, scenes, ends, strict=True)
            if len(scene) >= _SHORTEST_CLIP and not (isinstance(source, str | Path) and Path(source).is_dir())
        ]
        return cls(training or pictures, pictures[::_HELD_OUT_EVERY], clips)

    def __len__(self) -> int:
        return len(self.training) + (len(self.held_out) if self.held_out[0] is not self.training[0] else 0)


def _check_size(pixels: int) -> None:
    check_limit("The number of training pixels", pixels, MAX_TRAINING_PIXELS, "Give fewer or smaller pictures.")
