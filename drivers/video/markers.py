"""The frame numbers that travel in the light: runs of all-on and all-off patterns among the pictures of a list."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import BoolArray
from ..interfaces import ModulatorLimits, Picture, Timing
from ..timing import video_layout

_PREAMBLE_PATTERNS = 12
_MARKER_PATTERNS = 6
_MARKERS = 3
# Markers take a thirteenth of the time, and a spoilt block costs a fifth of a second.
_BLOCK_PICTURES = 12


@dataclass(frozen=True)
class VideoCycle:
    """A preamble, and then for ever: a block of the list's pictures, its marker, the next block, and so on.

    A marker spells its block's number, modulo 3. Preambles and markers are (pictures, patterns in a picture).
    """

    count: int
    """Of patterns."""
    per_picture: int
    picture_s: float
    variant: int = 0
    """Picks other markers, for a scene in which some pattern looks like one."""

    @classmethod
    def of(cls, limits: ModulatorLimits, bits: int, count: int, timing: Timing) -> "VideoCycle":
        patterns, frames = video_layout(limits.frame_s, bits, timing.period_s)
        return cls(count, patterns, frames * limits.frame_s)

    @property
    def cycle_s(self) -> float:
        return len(self.cycle(0)) * self.picture_s

    @cached_property
    def blocks(self) -> list[range]:
        """Of pictures, in nearly equal lengths."""
        pictures = math.ceil(self.count / self.per_picture)
        count = math.ceil(pictures / (_BLOCK_PICTURES * min(2, self._marker_pictures)))
        return [range(pictures * n // count, pictures * (n + 1) // count) for n in range(count)]

    def marker(self, block: int) -> BoolArray:
        return self._markers[block % _MARKERS]

    def preamble(self, attempt: int) -> BoolArray:
        """Long enough to be found with no known levels, and new each time so that no old one is."""
        return self._code(np.random.default_rng([0, attempt]), math.ceil(_PREAMBLE_PATTERNS / self.per_picture))

    def cycle(self, first: int) -> list[Picture]:
        """Every block with its marker, from block `first` round to the one before it."""
        order = [*range(first, len(self.blocks)), *range(first)]
        return [picture for block in order for picture in (*self.blocks[block], *pictures_of(self.marker(block)))]

    @property
    def _marker_pictures(self) -> int:
        return 1 if self.per_picture >= 3 else _MARKER_PATTERNS // self.per_picture

    @cached_property
    def _markers(self) -> list[BoolArray]:
        random = np.random.default_rng([1, self.variant])
        found: dict[bytes, BoolArray] = {}
        while len(found) < _MARKERS:
            code = self._code(random, self._marker_pictures)
            found[code.tobytes()] = code
        return list(found.values())

    def _code(self, random: np.random.Generator, pictures: int) -> BoolArray:
        """At least half of it is on, so every code has two all-on readings to show the noise."""
        return np.asarray(random.permutation(pictures * self.per_picture).reshape(pictures, -1) % 2 == 0)


def pictures_of(code: BoolArray) -> list[Picture]:
    return [tuple(row) for row in code.tolist()]
