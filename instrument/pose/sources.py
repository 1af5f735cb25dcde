"""One camera's frames, from a video or from a recording."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...simulator.pictures import PICTURE_SUFFIXES
from ...simulator.scenes import open_scene
from ..arrays import FloatArray, IntArray, Shape
from ..errors import InputError
from ..frame import Frame
from ..ideal import sense
from ..patterns import PatternSet
from ..processors.reconstruction import Reconstruction
from ..recording import Recording


class Source(ABC):
    path: Path
    shape: Shape
    fps: float
    indices: IntArray
    """Each frame's number within its run, which skips where frames were dropped."""
    timed: bool = True
    colour: bool = True

    @property
    def count(self) -> int:
        return len(self.indices)

    @abstractmethod
    def observation(self, number: int) -> Frame | FloatArray: ...

    def picture(self, number: int) -> FloatArray:
        """Readings are reconstructed, and NaN where they cannot be trusted."""
        seen = self.observation(number)
        return Reconstruction("linear").process(seen) if isinstance(seen, Frame) else seen

    def pictures(self, most: int) -> Iterator[FloatArray]:
        """Evenly spread over the run, from the first."""
        return (self.picture(round(place)) for place in np.linspace(0, self.count - 1, min(most, self.count)))

    def mean_picture(self, most: int) -> FloatArray:
        total, count = np.float32(0), np.float32(0)
        for picture in self.pictures(most):
            if picture.shape[:2] != self.shape:
                raise InputError(f"The pictures in {self.path} change size. Keep to one.")
            total, count = total + np.nan_to_num(picture), count + np.isfinite(picture)
        if not np.all(count):
            raise InputError(f"Part of {self.path} is flagged in every frame. Record it again.")
        return np.asarray(total / count, np.float32)


class VideoSource(Source):
    def __init__(self, path: Path) -> None:
        self.path, self._scene = path, open_scene(path, colour=True)
        self.fps, self.indices = self._scene.fps, np.arange(len(self._scene))
        self.timed = not path.is_dir() and path.suffix.lower() not in (".npy", *PICTURE_SUFFIXES)
        self.shape = self._scene.read(0).shape[:2]

    def observation(self, number: int) -> Frame | FloatArray:
        return self._scene.read(number)


class SensedSource(VideoSource):
    """A video as an ideal block camera would have read it."""

    def __init__(self, path: Path, patterns: PatternSet) -> None:
        super().__init__(path)
        self._patterns = patterns
        self._sensing = sense(self._scene.read(0), patterns).sensing

    def observation(self, number: int) -> Frame:
        frame = sense(self._scene.read(number), self._patterns)
        if frame.sensing.shape != self.shape:
            raise InputError(f"The pictures in {self.path} change size at frame {number}. Keep to one.")
        return replace(
            frame, sensing=self._sensing, times_s=(frame.times_s > 0) / self.fps + number / self.fps, index=number
        )


class RecordedSource(Source):
    def __init__(self, path: Path, stack: ExitStack) -> None:
        self.path, self._recording = path, stack.enter_context(Recording(path))
        segments = self._recording.segments
        self.shape, self.fps = segments[0].sensing.shape, self._recording.fps
        self.colour = all(segment.colour for segment in segments)
        self.indices = np.array([frame.index for frame in self._recording])

    def observation(self, number: int) -> Frame:
        return self._recording[number] if self.colour else self._recording[number].grey()
