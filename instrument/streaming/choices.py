"""The settings of a run, as a user gives them."""

from dataclasses import dataclass

from ...calibration import Calibration
from ...drivers.playback import ignore
from ..acquisition import Acquisition
from ..bench import Bench
from ..bench.bench import Progress
from ..files.matrices import Order
from ..patterns import Encoding, PatternSet
from ..patterns.pattern_set import Block
from ..patterns.sources import load_patterns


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

    def load(self) -> PatternSet:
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
        patterns: PatternSet,
        calibration: Calibration,
        progress: Progress = ignore,
        survey: bool = True,
    ) -> Acquisition:
        """`patterns` come from `load`."""
        return bench.prepare(
            patterns,
            calibration,
            exposure_s=self.exposure_s,
            average=self.average,
            keep_raw=self.keep_raw,
            planes=self.planes,
            survey=survey,
            progress=progress,
        )
