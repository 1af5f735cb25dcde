"""The interfaces of processors, and of what must be closed."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import ClassVar, Generic, Self, TypeVar, cast

from .video import Instant

Input = TypeVar("Input")
Result = TypeVar("Result")


class Processor(ABC, Generic[Input, Result]):
    """Takes frames one at a time, live or from a recording. `Input` is `Frame`, or a tuple for several cameras.

    Flagged frames arrive too, and a frame's `sensing` changes when the settings do.
    """

    needs_continuity: ClassVar[bool] = False
    """True when results depend on earlier frames, so that a stream calls `gap` after it has skipped some."""

    @abstractmethod
    def process(self, frame: Input) -> Result:
        """The result for one frame."""

    def process_all(self, frames: Iterable[Input]) -> Iterator[Result]:
        """What `process` gives for each, in order. A processor may do this faster, in batches."""
        return map(self.process, frames)

    def process_instant(self, instant: Instant) -> Result:
        """A stream calls this in place of `process` while the bench follows a schedule."""
        return self.process(cast(Input, instant.frame()))

    def gap(self, missed: int) -> None:
        """`missed` frames were skipped just before the next one."""


class Closeable(ABC):
    """Whatever holds a file, a device or a process. A `with` block closes it."""

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
