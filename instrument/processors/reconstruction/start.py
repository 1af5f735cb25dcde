"""Where the iterative methods begin."""

from dataclasses import dataclass

from ...arrays import FloatArray
from ...frame import Frame
from . import linear
from .statistics import Statistics, measure


@dataclass(frozen=True, eq=False)
class Start:
    blocks: Frame
    """The frame as ideal block sums."""
    fitted: Frame
    """What a picture must agree with: `blocks`, except for a coarse sensor, whose pixels know more than that."""
    picture: FloatArray
    """The linear estimate."""
    statistics: Statistics

    @property
    def coarse(self) -> bool:
        return self.fitted is not self.blocks

    @classmethod
    def of(cls, frame: Frame) -> "Start":
        footprints = frame.sensing.footprints
        fitted = frame if footprints is not None and footprints.per_pixel else linear.as_block_frame(frame)
        picture = linear.estimate(fitted)
        blocks = linear.as_block_frame(fitted, picture)
        return cls(blocks, fitted, picture, measure(blocks))
