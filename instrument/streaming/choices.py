"""The settings of a run, as a user gives them."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass, replace

from ...calibration import Calibration
from ..bench import Bench, Video
from ..bench.acquisition import Acquisition
from ..core import InputError, Processor, Progress, ignore
from ..files.matrices import Order
from ..files.pattern_sources import load_patterns
from ..patterns import Encoding, PatternSet
from ..patterns.pattern_set import Block
from .host import Host


@dataclass(frozen=True)
class Choices:
    """The options of `muxcam acquire`. Those left as None are chosen automatically."""

    patterns: str | PatternSet = "designed"
    """A family or a matrix file, for which the next seven apply; or the patterns themselves."""
    block: Block | None = None
    count: int | None = None
    rate: float | None = None
    order: Order = "C"
    sequence: str | None = None
    seed: int | None = None
    variable: str | None = None
    encoding: Encoding | None = None
    bits: int | None = None
    mirrors_per_pixel: int | None = None
    exposure_s: float | None = None
    average: int = 1
    keep_raw: bool = False
    planes: bool | None = None
    fps: float | None = None
    """Pictures a second. The bench then chooses the patterns, and of those options only `block` applies."""
    field: tuple[int, int, int, int] | None = None
    """For a photodiode, the mirrors to use: top, left, height and width."""

    def load(self) -> PatternSet | Video:
        """Make or read the patterns that these choices name."""
        if self.fps is not None:
            return Video(self.fps, self.block, self.encoding, self.mirrors_per_pixel)
        patterns = self.patterns
        if isinstance(patterns, str):
            patterns = load_patterns(
                patterns,
                self.block,
                self.count,
                self.rate,
                order=self.order,
                sequence=self.sequence,
                seed=self.seed,
                variable=self.variable,
            )
        return patterns.shown_as(self.encoding, self.bits, self.mirrors_per_pixel)

    def prepare(
        self,
        bench: Bench,
        patterns: PatternSet | Video,
        calibration: Calibration,
        progress: Progress = ignore,
        survey: bool = True,
        notes: Mapping[str, str | float] | None = None,
    ) -> Acquisition:
        """`patterns` come from `load`."""
        return bench.prepare(
            patterns,
            calibration,
            exposure_s=self.exposure_s,
            average=self.average if self.fps is None else 1,
            keep_raw=self.keep_raw,
            planes=self.planes,
            field=self.field,
            survey=survey,
            notes=notes,
            progress=progress,
        )


class Designer:
    """Loads the patterns for one `Choices` after another, from one thread at a time.

    Designing patterns can hold Python's lock for a second, which would stall a run. So all but the first are
    made in another process.
    """

    def __init__(self) -> None:
        self._host: Host | None = None
        self._latest: tuple[Choices, PatternSet | Video] | None = None
        self._lock = threading.Lock()
        self._closed = False

    def load(self, choices: Choices) -> PatternSet | Video:
        wanted = replace(choices, exposure_s=None, average=1, field=None)
        if self._latest is None or choices.fps is not None:
            self._latest = wanted, wanted.load()
        elif self._latest[0] != wanted:
            with self._lock:
                if self._closed:
                    raise InputError("The bench is closed.")
                self._host = self._host or Host()
                loader = self._host.load(_Loader)
            self._latest = wanted, loader.process(wanted)
        return self._latest[1]

    def close(self) -> None:
        with self._lock:
            self._closed = True
            if self._host is not None:
                self._host.close()


class _Loader(Processor[Choices, PatternSet | Video]):
    def process(self, frame: Choices) -> PatternSet | Video:
        return frame.load()
