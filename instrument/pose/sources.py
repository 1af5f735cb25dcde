"""One camera's frames, from a video or from a recording."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..core import FloatArray, Frame, InputError, IntArray, Shape
from ..files.output import RECORDING_SUFFIXES
from ..files.picture_reader import PICTURE_SUFFIXES
from ..files.recording import Recording
from ..files.scenes import open_scene
from ..patterns import PatternSet
from ..patterns.ideal import sense
from ..processors.reconstruction import Reconstruction
from .pairing import paired


class Source(ABC):
    path: Path
    shape: Shape
    fps: float
    indices: IntArray
    """Each frame's number within its run, which skips where frames were dropped."""
    timed: bool = True
    colour: bool = True
    dmd_middle: tuple[float, float] | None = None
    """For a bench recording: the middle of the DMD, in rows and columns from the picture's corner."""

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
        total: FloatArray = np.zeros((), np.float32)
        count = np.zeros_like(total)
        for picture in self.pictures(most):
            if picture.shape[:2] != self.shape:
                raise InputError(f"The pictures in {self.path} change size. Keep to one.")
            total, count = total + np.nan_to_num(picture), count + np.isfinite(picture)
        if np.mean(count > 0) < 0.5:
            raise InputError(f"Most of {self.path} is flagged in every frame. Record it again.")
        # What is never trusted here, such as a lamp that saturates, is not trusted in the run either.
        return np.asarray(np.where(count > 0, total / np.maximum(count, 1), total.sum() / count.sum()), np.float32)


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
        sensing = segments[0].sensing
        if len({(part.sensing.shape, part.sensing.origin, part.sensing.mirrors_per_pixel) for part in segments}) > 1:
            raise InputError(f"The field of view changes within {path}. Record it again with one block size.")
        if any(part.description.schedule_fps for part in segments):
            raise InputError(f"{path} follows a schedule, and pose needs whole passes. Record it without `fps`.")
        if devices := segments[0].devices:
            spans = np.subtract(devices["modulator_shape"], np.multiply(sensing.origin, 2))
            self.dmd_middle = tuple(spans // sensing.mirrors_per_pixel / 2)
        self.colour = all(segment.colour for segment in segments)
        self.indices = np.concatenate([segment.indices for segment in segments])
        self.run_start = self._recording[0].run_start
        self.middles_s = np.concatenate([segment.times_s for segment in segments]).mean(1)
        self.numbers: IntArray = np.arange(len(self.indices))
        """In the recording, of the frames that are used."""

    def observation(self, number: int) -> Frame:
        number = int(self.numbers[number])
        return self._recording[number] if self.colour else self._recording[number].grey()


def open_source(path: Path, stack: ExitStack, sensed: PatternSet | None = None) -> Source:
    if path.suffix.lower() in RECORDING_SUFFIXES:
        return RecordedSource(path, stack)
    return SensedSource(path, sensed) if sensed else VideoSource(path)


def pair_by_time(sources: Sequence[Source]) -> None:
    """Recordings that were acquired together keep only the frames that belong to those of the slowest."""
    runs = [source for source in sources if isinstance(source, RecordedSource) and source.run_start]
    if len(runs) < len(sources) or len({run.run_start for run in runs}) > 1:
        return
    periods_s = [1 / run.fps for run in runs]
    groups = list(paired([enumerate(run.middles_s) for run in runs], lambda frame: float(frame[1]), periods_s))
    if not groups:
        raise InputError(f"{runs[0].path.name} and the other recordings have no moment in common. Record them again.")
    slowest = int(np.argmax(periods_s))
    numbers = np.array(groups)[..., 0].T.astype(int)
    indices, fps = runs[slowest].indices[numbers[slowest]], runs[slowest].fps
    for run, own in zip(runs, numbers, strict=True):
        run.numbers, run.indices, run.fps = own, indices, fps
